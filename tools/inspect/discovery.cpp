#include "tools/inspect/discovery.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <tuple>

#include "tools/inspect/launch.hpp"

namespace fletch::inspect {
namespace {

constexpr size_t kMaxAncestorDepth = 256;

bool is_wrapper(const Process& process) {
  constexpr auto kWrappers = std::to_array<std::string_view>(
      {"sh",      "bash",  "dash",    "zsh",     "ksh",     "csh",     "tcsh",        "fish",
       "busybox", "time",  "timeout", "tee",     "strace",  "ltrace",  "perf",        "gdb",
       "nsys",    "xterm", "flock",   "unshare", "nsenter", "starter", "starter-suid"});
  return std::ranges::contains(kWrappers, process.program);
}

bool is_interpreter(const Process& process) {
  return process.program.starts_with("python") || process.program.starts_with("perl");
}

/// A process that a launcher started, and its descendants down to the next launcher. One of them is the rank.
struct RankSubtree {
  std::optional<LaunchInfo> launch;
  std::vector<const Process*> members;  ///< Parents before children.
};

class ProcessTree {
 public:
  explicit ProcessTree(const std::vector<Process>& processes) {
    for (const Process& process : processes) by_pid_[process.pid] = &process;
  }

  [[nodiscard]] const Process* find_parent(const Process& process) const {
    const auto found = by_pid_.find(process.parent);
    return found == by_pid_.end() ? nullptr : found->second;
  }

  /// Nearest first. Pids that were reused during the scan could form a loop, hence the limit.
  [[nodiscard]] std::vector<const Process*> list_ancestors(const Process& process) const {
    std::vector<const Process*> chain;
    for (const Process* ancestor = find_parent(process); ancestor != nullptr && chain.size() < kMaxAncestorDepth;
         ancestor = find_parent(*ancestor)) {
      chain.push_back(ancestor);
    }
    return chain;
  }

 private:
  std::map<int, const Process*> by_pid_;
};

std::vector<RankSubtree> find_rank_subtrees(const std::vector<Process>& processes, const ProcessTree& tree,
                                            const std::string& host) {
  std::vector<std::tuple<size_t, uint64_t, const Process*>> top_down;
  for (const Process& process : processes) {
    if (process.inspectable) top_down.emplace_back(tree.list_ancestors(process).size(), process.start_ticks, &process);
  }
  std::ranges::sort(top_down);

  std::vector<RankSubtree> subtrees;
  std::map<const Process*, size_t> subtree_index;
  for (const auto& [depth, start, process] : top_down) {
    const Process* parent = tree.find_parent(*process);
    const auto inherited = subtree_index.find(parent);
    if (inherited != subtree_index.end() && !is_launcher(*parent)) {
      subtrees[subtree_index[process] = inherited->second].members.push_back(process);
    } else if (std::optional<LaunchInfo> launch = read_launch_info(*process, parent, host)) {
      subtree_index[process] = subtrees.size();
      subtrees.push_back({std::move(launch), {process}});
    } else if (process->unit) {
      subtrees.push_back({std::nullopt, {process}});
    }
  }
  return subtrees;
}

enum class Evidence { kNone, kHeuristic, kLoadsMpi, kFletchUnit };

Evidence get_evidence(const Process& process, const RankSubtree& subtree, MpiDetector loads_mpi) {
  if (process.unit) return Evidence::kFletchUnit;
  if (is_launcher(process) || is_wrapper(process)) return Evidence::kNone;
  const bool in_terminal = !process.get_variable("SLURM_PTY_PORT").empty() && subtree.launch->launcher == "srun";
  const bool is_ambiguous = in_terminal || subtree.members.size() > 1;
  if (is_ambiguous && loads_mpi(process)) return Evidence::kLoadsMpi;
  // The remaining candidates may link MPI statically, or not have loaded it yet.
  const auto excludes_process = [&](const Process* other) {
    return is_launcher(*other) || (other->parent == process.pid && is_interpreter(process));
  };
  return in_terminal || std::ranges::any_of(subtree.members, excludes_process) ? Evidence::kNone : Evidence::kHeuristic;
}

/// False if the launcher belongs to another MPI implementation, and so starts singleton jobs, or if a script started
/// several units.
bool matches_launch(const StatusHeader& unit, const RankSubtree& subtree) {
  const auto units =
      std::ranges::count_if(subtree.members, [](const Process* member) { return member->unit.has_value(); });
  return subtree.launch && units == 1 && subtree.launch->rank == unit.unit &&
         (subtree.launch->size == 0 || subtree.launch->size == unit.size);
}

Rank describe_rank(const Process& process, const RankSubtree& subtree, const ProcessTree& tree,
                   const std::string& host) {
  const std::optional<StatusHeader>& unit = process.unit;
  const LaunchInfo launch = !unit || matches_launch(*unit, subtree)
                                ? *subtree.launch
                                : make_launch_info("fletch", std::format("{:x}", unit->job_id), unit->unit, unit->size);
  Rank rank;
  rank.job_key = launch.job_key;
  rank.job_name = launch.job_name;
  rank.launcher = launch.launcher;
  rank.slurm_job = process.get_variable("SLURM_JOB_ID");
  rank.fletch_job = unit ? std::max<uint64_t>(unit->job_id, 1) : 0;
  rank.rank = launch.rank;
  rank.size = unit ? unit->size : launch.size;
  rank.pid = process.pid;
  rank.program = process.program;
  // SLURMD_NODENAME is correct only in slurmstepd's child: mpirun exports the first node's value to all ranks.
  const Process* child = &process;
  for (const Process* ancestor : tree.list_ancestors(process)) {
    if (ancestor->program == "slurmstepd" && rank.host.empty()) rank.host = child->get_variable("SLURMD_NODENAME");
    if (ancestor->pid != 1) rank.ancestors.push_back(ancestor->pid);
    child = ancestor;
  }
  if (rank.host.empty()) rank.host = host;
  return rank;
}

}  // namespace

std::vector<FoundRank> find_ranks(const std::vector<Process>& processes, const std::string& host,
                                  MpiDetector loads_mpi) {
  struct Candidate {
    Evidence evidence = Evidence::kNone;
    FoundRank found = {};
  };
  // A rank's daemonized child forms a separate subtree with the same rank number. On a tie the older process wins.
  const auto is_better_candidate = [](Evidence strength, const Process& process, const Candidate& best) {
    return strength != best.evidence ? strength > best.evidence : process.start_ticks < best.found.process->start_ticks;
  };
  const ProcessTree tree(processes);
  std::map<std::pair<std::string, int>, Candidate> candidates;
  for (const RankSubtree& subtree : find_rank_subtrees(processes, tree, host)) {
    const bool has_unit =
        std::ranges::any_of(subtree.members, [](const Process* member) { return member->unit.has_value(); });
    for (const Process* member : subtree.members) {
      const Evidence strength = has_unit && !member->unit ? Evidence::kNone : get_evidence(*member, subtree, loads_mpi);
      if (strength == Evidence::kNone) continue;
      Rank rank = describe_rank(*member, subtree, tree, host);
      Candidate& best = candidates[{rank.job_key, rank.rank}];
      if (is_better_candidate(strength, *member, best)) best = {strength, {member, std::move(rank)}};
    }
  }
  std::vector<FoundRank> ranks;
  ranks.reserve(candidates.size());
  for (auto& entry : candidates) ranks.push_back(std::move(entry.second.found));
  return ranks;
}

}  // namespace fletch::inspect
