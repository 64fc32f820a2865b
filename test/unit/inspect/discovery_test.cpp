#include "tools/inspect/discovery.hpp"

#include <gtest/gtest.h>

#include <format>
#include <set>

#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"
#include "tools/inspect/jobs.hpp"

namespace fletch::inspect {
namespace {

constexpr int kShell = 2;

/// A synthetic process table, in which children inherit their parents' environment.
class FakeNode {
 public:
  explicit FakeNode(std::string host = "n1") : host_(std::move(host)) {
    processes_.push_back({.pid = 1, .program = "systemd"});
    start_process(1, "bash");
  }

  /// A program named "app" has MPI loaded.
  int start_process(int parent, const std::string& command, const std::string& variables = "") {
    const std::vector<std::string> words = text::split(command, " ");
    const int pid = static_cast<int>(processes_.size()) + 1;
    Process process{pid, parent, static_cast<uint64_t>(pid), words[0], true, words, at(parent).environment};
    for (const std::string& variable : text::split(variables, " ")) {
      process.environment[variable.substr(0, variable.find('='))] = variable.substr(variable.find('=') + 1);
    }
    processes_.push_back(process);
    return pid;
  }

  int start_step(const std::string& command, int step, int task, const std::string& extra_variables = "") {
    const int daemon = start_process(1, "slurmstepd");
    at(daemon).inspectable = false;
    return start_process(
        daemon, command,
        std::format(
            "SLURM_JOB_ID=42 SLURMD_NODENAME=slurm-name SLURM_STEP_NUM_TASKS=2 SLURM_STEP_ID={} SLURM_PROCID={} {}",
            step, task, extra_variables));
  }

  Process& at(int pid) { return processes_.at(static_cast<size_t>(pid) - 1); }

  void add_ranks_to(std::vector<Rank>& ranks) const {
    const auto loads_mpi = [](const Process& process) { return process.program == "app"; };
    for (const FoundRank& found : find_ranks(processes_, host_, loads_mpi)) ranks.push_back(found.rank);
  }

 private:
  std::string host_;
  std::vector<Process> processes_;
};

std::vector<Job> discover_jobs(const std::vector<FakeNode>& nodes) {
  std::vector<Rank> ranks;
  for (const FakeNode& node : nodes) node.add_ranks_to(ranks);
  return group_into_jobs(ranks);
}

/// Each job's ranks and pids, such as "0=5 1=6".
std::multiset<std::string> format_layout(const std::vector<FakeNode>& nodes) {
  std::multiset<std::string> jobs;
  for (const Job& job : discover_jobs(nodes)) {
    std::string text;
    for (const Rank& rank : job.ranks) text += std::format("{}{}={}", text.empty() ? "" : " ", rank.rank, rank.pid);
    jobs.insert(text);
  }
  return jobs;
}

using Layout = std::multiset<std::string>;

TEST(Discovery, SeparatesJobsAndMergesNodesForEveryLauncher) {
  struct Case {
    std::string proxy, job_variable, rank_variable;
  };
  for (const Case& launcher : std::vector<Case>{{"hydra_pmi_proxy --control-port head:", "X=", "PMI_RANK="},
                                                {"hydra_pmi_proxy --control-port head:", "X=", "PMI_ID="},
                                                {"hydra_pmi_proxy --usize ", "I_MPI_HYDRA_UUID=", "PMI_RANK="},
                                                {"orted ", "OMPI_MCA_ess_base_jobid=", "OMPI_COMM_WORLD_RANK="},
                                                {"prted ", "PMIX_NAMESPACE=", "PMIX_RANK="},
                                                {"palsd ", "PALS_APID=", "PALS_RANKID="}}) {
    std::vector<FakeNode> nodes = {FakeNode("n1"), FakeNode("n2")};
    for (int rank = 0; rank < 2; ++rank) {
      for (int job = 0; job < 2; ++job) {
        const int proxy = nodes[rank].start_process(kShell, std::format("{}{}", launcher.proxy, job));
        nodes[rank].start_process(proxy, "app",
                                  std::format("{}{} {}{}", launcher.job_variable, job, launcher.rank_variable, rank));
      }
    }
    EXPECT_EQ(format_layout(nodes), (Layout{"0=4 1=4", "0=6 1=6"})) << launcher.proxy << launcher.rank_variable;
  }
}

TEST(Discovery, SkipsWrappersAndChildren) {
  FakeNode node;
  const int proxy = node.start_process(kShell, "hydra_pmi_proxy --control-port head:1");
  const int script = node.start_process(proxy, "bash", "PMI_RANK=0");
  node.start_process(script, "nvidia-smi");
  const int first = node.start_process(node.start_process(script, "time"), "app", "OMPI_COMM_WORLD_RANK=0");
  node.start_process(node.start_process(first, "app"), "gzip");
  node.start_process(1, "app", "PMI_RANK=0");  // A daemonized child.
  const int linked_statically = node.start_process(node.start_process(proxy, "python3.11", "PMI_RANK=1"), "static-app");
  node.start_process(linked_statically, "gzip");
  node.at(node.start_process(proxy, "app", "PMI_RANK=2")).inspectable = false;
  for (const char* bad : {"PMI_RANK=-1", "PMI_RANK=x", "PMI_RANK=99999999999"}) node.start_process(proxy, "app", bad);
  EXPECT_EQ(format_layout({node}), Layout{std::format("0={} 1={}", first, linked_statically)});
}

TEST(Discovery, ReadsSlurmsVariablesOnlyWhereTheyDescribeRanks) {
  FakeNode node;
  const int first = node.start_step("app", 0, 1, "PMI_RANK=1 PMI_JOBID=42.0");
  const int second = node.start_step("static-app", 1, 1);
  const int proxy = node.start_step("hydra_pmi_proxy --control-port head:1", 2, 1);
  const int under_mpirun = node.start_process(proxy, "app", "PMI_RANK=7 SLURMD_NODENAME=first-node");
  node.start_process(node.start_process(1, "bash", "SLURM_JOB_ID=42 SLURM_PROCID=0"), "make");
  node.start_process(node.start_step("bash", 3, 0, "SLURM_PTY_PORT=1"), "vim");
  const int terminal = node.start_step("bash", 4, 0, "SLURM_PTY_PORT=1 PMI_RANK=0");
  const int nested = node.start_process(node.start_process(terminal, "orterun"), "app", "PMIX_RANK=3 PMIX_NAMESPACE=9");
  EXPECT_EQ(format_layout({node}), (Layout{std::format("1={}", first), std::format("1={}", second),
                                           std::format("7={}", under_mpirun), std::format("3={}", nested)}));

  const std::vector<Job> jobs = discover_jobs({node});
  EXPECT_EQ(select_job(jobs, "42.1").ranks.at(0).pid, second);
  EXPECT_EQ(select_job(jobs, "static-app").find_missing_ranks().to_string(), "0");
  EXPECT_EQ(select_job(jobs, std::to_string(proxy)).format_hosts(), "slurm-name");
  EXPECT_EQ(match_jobs(jobs, "42").size(), 4U);
  EXPECT_THROW(select_job(jobs, ""), Error);
  EXPECT_THROW(select_job(jobs, "43"), Error);
}

TEST(Discovery, PrefersStatusRecordOverEnvironment) {
  std::vector<FakeNode> nodes = {FakeNode("n1"), FakeNode("n2")};
  for (int rank = 0; rank < 2; ++rank) {
    FakeNode& node = nodes[rank];
    const std::string variables = std::format("PMI_SIZE=2 PMI_RANK={}", rank);
    node.at(node.start_process(node.start_process(kShell, "unknown-launcher"), "app", variables)).unit = {0, 7, rank, 2,
                                                                                                          0};
    // The launcher of a different MPI implementation, which starts singleton jobs.
    const int proxy = node.start_process(kShell, "hydra_pmi_proxy --control-port head:1");
    node.at(node.start_process(proxy, "app", variables)).unit = {0, 8U + rank, 0, 1, 0};
  }
  nodes[0].at(nodes[0].start_process(kShell, "app")).unit = {0, 10, 0, 1, 0};
  EXPECT_EQ(format_layout(nodes), (Layout{"0=4 1=4", "0=6", "0=6", "0=7"}));
}

}  // namespace
}  // namespace fletch::inspect
