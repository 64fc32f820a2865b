#include "tools/inspect/wait_graph.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "dart-base/src/util/assert.hpp"
#include "tools/inspect/rank_list.hpp"

namespace fletch::inspect {
namespace {

constexpr double kMinSignificantSeconds = 0.05;

bool is_team_wide(const UnitWait& wait) { return wait.kind == WaitKind::kCollective || wait.kind == WaitKind::kMpi; }

/// False for dart_wait* and dart_test*, which can complete any collective.
bool identifies_collective(const UnitWait& wait) {
  return is_team_wide(wait) && wait.team >= 0 && wait.sequence_number > 0 && !wait.call.starts_with("dart_wait") &&
         !wait.call.starts_with("dart_test");
}

std::vector<WaitGroup> group_waits(const Job& job) {
  std::vector<WaitGroup> groups;
  std::map<std::tuple<WaitKind, std::string, int, uint64_t, uint64_t, int64_t, int>, size_t> index_of;
  for (const Rank& rank : job.ranks) {
    if (!rank.status) continue;
    for (const UnitWait& wait : rank.status->waits) {
      if (!is_significant(wait)) continue;
      // Sibling teams share ids, so the key includes the members.
      const bool shared = is_team_wide(wait) || wait.kind == WaitKind::kLock;
      const auto [entry, is_new] =
          index_of.try_emplace({wait.kind, wait.call, wait.team, is_team_wide(wait) ? wait.sequence_number : 0,
                                wait.members.hash(), wait.tag, shared ? -1 : wait.peer},
                               groups.size());
      if (is_new) groups.push_back({wait});
      WaitGroup& group = groups[entry->second];
      group.units.insert(rank.rank);
      group.wait.seconds = std::min(group.wait.seconds, wait.seconds);
      group.wait.is_persistent = group.wait.is_persistent || wait.is_persistent;
    }
  }
  return groups;
}

bool has_arrived(const Rank* rank, const UnitWait& wait) {
  if (rank == nullptr || !rank->status) return false;
  if (wait.team < 0 || wait.sequence_number == 0) {
    return std::ranges::any_of(rank->status->waits, [&](const UnitWait& other) {
      return other.call == wait.call && other.team == wait.team && other.tag == wait.tag &&
             other.members == wait.members;
    });
  }
  const auto entry = rank->status->team_sequence_numbers.find(wait.team);
  return entry != rank->status->team_sequence_numbers.end() && entry->second >= wait.sequence_number;
}

using LockHolders = std::multimap<std::pair<int, int64_t>, int>;

UnitSet find_blockers(const UnitWait& wait, const Job& job, const LockHolders& holders) {
  std::vector<int> blockers;
  if (wait.kind == WaitKind::kLock) {
    const auto [first, last] = holders.equal_range({wait.team, wait.tag});
    for (auto holder = first; holder != last; ++holder) {
      if (wait.members.empty() || wait.members.contains(holder->second)) blockers.push_back(holder->second);
    }
    // A unit that was stopped in the queue can be next in line without having recorded the lock.
    if (blockers.empty() && wait.peer >= 0) blockers.push_back(wait.peer);
  } else if (is_team_wide(wait) && !wait.members.empty()) {
    wait.members.for_each([&](int member) {
      if (!has_arrived(job.find(member), wait)) blockers.push_back(member);
    });
  } else if (wait.peer >= 0 && !(is_team_wide(wait) && has_arrived(job.find(wait.peer), wait))) {
    blockers.push_back(wait.peer);
  }
  return make_unit_set(std::move(blockers));
}

void find_mismatches(std::vector<WaitGroup>& groups) {
  std::map<std::tuple<int, uint64_t, uint64_t>, std::vector<size_t>> groups_by_collective;
  for (size_t index = 0; index < groups.size(); ++index) {
    const UnitWait& wait = groups[index].wait;
    if (!identifies_collective(wait) || wait.members.empty()) continue;
    std::vector<size_t>& others = groups_by_collective[{wait.team, wait.sequence_number, wait.members.hash()}];
    for (const size_t other : others) {
      if (groups[other].wait.call == wait.call) continue;
      groups[other].mismatches.push_back(index);
      groups[index].mismatches.push_back(other);
    }
    others.push_back(index);
  }
}

/// For each group, the groups whose waits keep its blockers from acting.
std::vector<std::vector<size_t>> find_dependencies(const std::vector<WaitGroup>& groups) {
  // A waiting unit still serves remote operations, so those cannot be part of a cycle.
  const auto can_deadlock = [](const UnitWait& wait) { return wait.is_persistent && wait.kind != WaitKind::kRemote; };
  std::unordered_multimap<int, size_t> groups_of_unit;
  for (size_t index = 0; index < groups.size(); ++index) {
    if (can_deadlock(groups[index].wait))
      groups[index].units.for_each([&](int unit) { groups_of_unit.emplace(unit, index); });
  }
  std::vector<std::vector<size_t>> edges(groups.size());
  for (size_t index = 0; index < groups.size(); ++index) {
    if (!can_deadlock(groups[index].wait)) continue;
    groups[index].blockers.for_each([&](int unit) {
      const auto [first, last] = groups_of_unit.equal_range(unit);
      for (auto entry = first; entry != last; ++entry) {
        // A thread may wait for a lock that another thread of its unit holds.
        if (entry->second != index || groups[index].wait.kind != WaitKind::kLock) edges[index].push_back(entry->second);
      }
    });
  }
  return edges;
}

// Iterative depth-first search: a ring of receives is as deep as the job size.
std::vector<std::vector<size_t>> find_cycles(std::vector<std::vector<size_t>> edges) {
  enum class Mark { kNew, kOnPath, kDone };
  std::vector<Mark> marks(edges.size(), Mark::kNew);
  std::vector<std::vector<size_t>> cycles;
  std::vector<size_t> path;
  const auto enter = [&](size_t group) {
    marks[group] = Mark::kOnPath;
    path.push_back(group);
  };
  for (size_t start = 0; start < edges.size(); ++start) {
    if (marks[start] == Mark::kNew) enter(start);
    while (!path.empty()) {
      std::vector<size_t>& unvisited_edges = edges[path.back()];
      if (unvisited_edges.empty()) {
        marks[path.back()] = Mark::kDone;
        path.pop_back();
        continue;
      }
      const size_t next = unvisited_edges.back();
      unvisited_edges.pop_back();
      if (marks[next] == Mark::kNew) {
        enter(next);
      } else if (marks[next] == Mark::kOnPath) {
        const auto first = std::ranges::find(path, next);
        FLETCH_ASSERT(first != path.end());
        for (const size_t member : cycles.emplace_back(first, path.end())) marks[member] = Mark::kDone;
        path.erase(first, path.end());
      }
    }
  }
  return cycles;
}

}  // namespace

bool is_significant(const UnitWait& wait) { return wait.is_persistent || wait.seconds >= kMinSignificantSeconds; }

WaitGraph build_wait_graph(const Job& job) {
  FLETCH_ASSERT(std::ranges::is_sorted(job.ranks, {}, &Rank::rank));
  LockHolders holders;
  for (const Rank& rank : job.ranks) {
    if (!rank.status) continue;
    for (const auto& lock : rank.status->held_locks) holders.emplace(lock, rank.rank);
  }
  WaitGraph graph{group_waits(job), {}};
  for (WaitGroup& group : graph.groups) group.blockers = find_blockers(group.wait, job, holders);
  find_mismatches(graph.groups);
  graph.cycles = find_cycles(find_dependencies(graph.groups));
  return graph;
}

}  // namespace fletch::inspect
