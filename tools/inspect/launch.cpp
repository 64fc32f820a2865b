#include "tools/inspect/launch.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "dart-base/src/util/text.hpp"
#include "tools/inspect/rank_list.hpp"

namespace fletch::inspect {
namespace {

// Slurm numbers its batch, extern and interactive steps from here up.
constexpr int64_t kFirstSpecialStep = 0xfffffff0;

std::optional<int> read_count(const Process& process, std::string_view name) {
  const std::optional<int64_t> value = text::to_number<int64_t>(process.get_variable(name));
  return value && *value >= 0 && *value < kMaxRanks ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

std::string get_option_value(const Process& process, std::string_view option) {
  const auto found = std::ranges::find(process.arguments, option);
  return process.arguments.end() - found > 1 ? found[1] : "";
}

bool is_hydra_proxy(const Process* process) {
  return process != nullptr && process->program.find("pmi_proxy") != std::string::npos;
}

std::optional<LaunchInfo> read_slurm_step(const Process& process) {
  const std::optional<int> rank = read_count(process, "SLURM_PROCID");
  const std::optional<int64_t> step = text::to_number<int64_t>(process.get_variable("SLURM_STEP_ID"));
  if (!rank || !step || *step < 0 || *step >= kFirstSpecialStep) return std::nullopt;
  const std::string name = std::format("{}.{}", process.get_variable("SLURM_JOB_ID"), *step);
  const int tasks = read_count(process, "SLURM_NTASKS").value_or(0);
  return LaunchInfo{.launcher = "srun",
                    .job_key = std::format("srun {} {}", name, process.get_variable("SLURM_STEP_LAUNCHER_PORT")),
                    .job_name = name,
                    .rank = *rank,
                    .size = read_count(process, "SLURM_STEP_NUM_TASKS").value_or(tasks)};
}

struct LauncherVariables {
  const char* launcher;
  const char* rank;
  const char* size;
  std::array<const char*, 3> job;  ///< Variables that together identify the job.
};

constexpr auto kLauncherVariables = std::to_array<LauncherVariables>({
    {"openmpi",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    {"pals", "PALS_RANKID", "PMI_SIZE", {"PALS_APID", "", ""}},
    {"pmix", "PMIX_RANK", "", {"PMIX_NAMESPACE", "", ""}},
    {"pmi", "PMI_RANK", "PMI_SIZE", {"I_MPI_HYDRA_UUID", "PMI_JOBID", "FLUX_JOB_ID"}},
    {"pmi", "PMI_ID", "PMI_SIZE", {"I_MPI_HYDRA_UUID", "PMI_JOBID", ""}},
});

std::string make_job_key(const LauncherVariables& variables, const Process& process, const Process* parent,
                         const std::string& host) {
  // Every proxy of a job reports to the same port of mpiexec.
  if (const std::string port = is_hydra_proxy(parent) ? get_option_value(*parent, "--control-port") : "";
      !port.empty()) {
    return std::format("{} {}", port, get_option_value(*parent, "--pgid"));
  }
  std::string key;
  for (const char* name : variables.job) {
    if (const std::string value = process.get_variable(name); !value.empty()) key += value + ' ';
  }
  // Otherwise, ranks with the same parent form one job. An orphan that init adopted belongs to no job.
  const bool is_orphan =
      parent == nullptr || parent->program == "systemd" || (parent->pid == 1 && !is_launcher(*parent));
  return !key.empty() || is_orphan ? key : std::format("{} {} {}", host, parent->pid, parent->start_ticks);
}

}  // namespace

LaunchInfo make_launch_info(const std::string& launcher, const std::string& key, int rank, int size) {
  uint32_t digest = 2166136261U;  // FNV-1a, which unlike std::hash is the same in every build
  for (const char byte : key) digest = (digest ^ static_cast<unsigned char>(byte)) * 16777619U;
  return {launcher, std::format("{} {}", launcher, key), std::format("{}-{:06x}", launcher, digest >> 8), rank, size};
}

bool is_launcher(const Process& process) {
  constexpr auto kLaunchers = std::to_array<std::string_view>(
      {"mpirun",     "mpiexec", "orterun", "orted",     "prterun",         "prte",
       "prted",      "prun",    "oshrun",  "srun",      "salloc",          "sbatch",
       "slurmstepd", "palsd",   "aprun",   "pmi_proxy", "hydra_pmi_proxy", "hydra_bstrap_proxy",
       "ssh",        "fletch"});
  const std::string_view stem = std::string_view(process.program).substr(0, process.program.find('.'));
  return std::ranges::contains(kLaunchers, stem);
}

std::optional<LaunchInfo> read_launch_info(const Process& process, const Process* parent, const std::string& host) {
  // Under mpirun, Slurm's variables describe the proxy. Under srun they are right, whichever PMI is in use.
  const bool under_mpirun = parent != nullptr && is_launcher(*parent) && parent->program != "slurmstepd";
  if (std::optional<LaunchInfo> step = read_slurm_step(process); step && !under_mpirun) return step;

  const auto is_set = [&](const LauncherVariables& variables) {
    return read_count(process, variables.rank).has_value();
  };
  const auto is_newly_set = [&](const LauncherVariables& variables) {
    return is_set(variables) && (parent == nullptr || parent->get_variable(variables.rank).empty());
  };
  // A nested launcher inherits the outer job's variables, so prefer those that `parent` does not have.
  const auto* variables = std::ranges::find_if(kLauncherVariables, is_newly_set);
  if (variables == kLauncherVariables.end()) variables = std::ranges::find_if(kLauncherVariables, is_set);
  if (variables == kLauncherVariables.end()) return std::nullopt;

  const std::string key = make_job_key(*variables, process, parent, host);
  if (key.empty()) return std::nullopt;
  return make_launch_info(is_hydra_proxy(parent) ? "hydra" : variables->launcher, key,
                          read_count(process, variables->rank).value_or(0),
                          read_count(process, variables->size).value_or(0));
}

}  // namespace fletch::inspect
