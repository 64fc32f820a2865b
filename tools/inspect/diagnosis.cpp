#include "tools/inspect/diagnosis.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <numeric>

#include "tools/cli/output.hpp"
#include "tools/inspect/rank_list.hpp"

namespace fletch::inspect {
namespace {

constexpr size_t kMaxStatesListed = 3;
constexpr size_t kMaxCycleLinksListed = 4;
constexpr double kBusyCpuPercent = 2;

/// "unit 3 has" or "units 0-2 have".
std::string format_units_with_verb(const UnitSet& units, std::string_view singular, std::string_view plural) {
  return std::format("{} {}", tool::format_ranks("unit", units), units.size() == 1 ? singular : plural);
}

std::string describe_unit_wait(const UnitWait& wait) {
  const int peer = wait.kind == WaitKind::kLock ? -1 : wait.peer;  // Lock holders are listed separately.
  return describe_wait(wait.call, {.kind = wait.kind, .team = wait.team, .peer = peer, .tag = wait.tag});
}

template <typename Predicate>
const UnitWait* find_wait(const Rank* rank, Predicate predicate) {
  if (rank == nullptr || !rank->status) return nullptr;
  const auto found = std::ranges::find_if(rank->status->waits, predicate);
  return found == rank->status->waits.end() ? nullptr : &*found;
}

bool is_stopped(const Rank* rank) { return rank != nullptr && rank->state == "stopped"; }

bool is_blocked(const Rank* rank) {
  return !is_stopped(rank) && find_wait(rank, [](const UnitWait& wait) { return wait.is_persistent; }) != nullptr;
}

std::string describe_state(const Rank* rank) {
  if (rank == nullptr) return "not seen: exited, or on a node that did not report";
  if (is_stopped(rank)) return "stopped by a signal or a debugger";
  if (!rank->status) return "before dart_init or after dart_exit";
  const UnitWait* wait = find_wait(rank, is_significant);
  return wait == nullptr ? "outside the runtime" : "waiting " + describe_unit_wait(*wait);
}

std::string describe_location(const UnitSet& units, const Job& job) {
  const Rank* first = job.find(units.at(0));
  if (first == nullptr) return "";
  if (units.size() == 1) return std::format("pid {} on {}, ", first->pid, first->host);
  std::vector<std::string> hosts;
  units.for_each([&](int unit) { hosts.push_back(job.find(unit)->host); });
  return std::format("on {}, ", format_host_list(std::move(hosts)));
}

std::string describe_missing_action(WaitKind kind, const UnitSet& units) {
  switch (kind) {
    case WaitKind::kLock:
      return format_units_with_verb(units, "holds it", "hold it");
    case WaitKind::kSend:
      return format_units_with_verb(units, "has not received it", "have not received it");
    case WaitKind::kReceive:
      return format_units_with_verb(units, "has not sent it", "have not sent it");
    case WaitKind::kRemote:
    case WaitKind::kSignal:
      return format_units_with_verb(units, "has not answered", "have not answered");
    case WaitKind::kCollective:
    case WaitKind::kMpi:
      break;
  }
  return format_units_with_verb(units, "has not arrived", "have not arrived");
}

std::string explain_blockers(const WaitGroup& group, const Job& job) {
  std::map<std::string, UnitSet> units_by_state;
  group.blockers.for_each([&](int unit) { units_by_state[describe_state(job.find(unit))].insert(unit); });
  std::string text;
  size_t count = 0;
  std::vector<int> others;
  for (const auto& [state, units] : units_by_state) {
    if (++count > kMaxStatesListed) {
      units.for_each([&](int unit) { others.push_back(unit); });
    } else {
      text += std::format("; {} ({}{})", describe_missing_action(group.wait.kind, units), describe_location(units, job),
                          state);
    }
  }
  return others.empty() ? text
                        : text + "; " + describe_missing_action(group.wait.kind, make_unit_set(others)) + " either";
}

std::string explain_group(const WaitGroup& group, const WaitGraph& graph, const Job& job) {
  std::string text = std::format("{} waited {} {}", format_units_with_verb(group.units, "has", "have"),
                                 format_seconds(group.wait.seconds), describe_unit_wait(group.wait));
  for (const size_t index : group.mismatches) {
    const WaitGroup& other = graph.groups[index];
    text += std::format("; {} called {} instead", tool::format_ranks("unit", other.units), other.wait.call);
  }
  if (!group.blockers.empty()) return text + explain_blockers(group, job);
  if (group.wait.kind == WaitKind::kLock) return text + "; no unit that was seen holds it";
  const bool all_arrived = group.wait.kind == WaitKind::kCollective && !group.wait.members.empty();
  return all_arrived && group.mismatches.empty() ? text + "; all members have arrived" : text;
}

std::string explain_cycle(const std::vector<size_t>& cycle, const WaitGraph& graph) {
  // Only the units of a group that the preceding group waits for are part of the cycle.
  const auto get_cycle_units = [&](size_t index) {
    const WaitGroup& previous = graph.groups[cycle[(index + cycle.size() - 1) % cycle.size()]];
    return UnitSet::intersect(previous.blockers, graph.groups[cycle[index % cycle.size()]].units);
  };
  std::string text = "cycle of waiting: ";
  for (size_t index = 0; index < std::min(cycle.size(), kMaxCycleLinksListed); ++index) {
    text += std::format("{} ({}) -> ", tool::format_ranks("unit", get_cycle_units(index)),
                        graph.groups[cycle[index]].wait.call);
  }
  if (cycle.size() > kMaxCycleLinksListed) text += std::format("{} more -> ", cycle.size() - kMaxCycleLinksListed);
  return text + tool::format_ranks("unit", get_cycle_units(0));
}

/// Returns the unblocked units that persistent waits depend on. If there are none, returns all unblocked units, since
/// any of them might end a wait that has no known peer.
UnitSet find_causes(const WaitGraph& graph, const Job& job) {
  std::vector<int> causes;
  const auto add_if_unblocked = [&](int unit) {
    if (!is_blocked(job.find(unit))) causes.push_back(unit);
  };
  for (const WaitGroup& group : graph.groups) {
    if (group.wait.is_persistent) group.blockers.for_each(add_if_unblocked);
  }
  if (causes.empty()) UnitSet::strided(0, 1, job.size()).for_each(add_if_unblocked);
  return make_unit_set(std::move(causes));
}

struct Verdict {
  const char* name;
  std::string conclusion;
};

Verdict classify_causes(const UnitSet& causes, bool are_direct_blockers, const Job& job, const std::string& interval) {
  UnitSet stopped, idle, unseen, busy, progressing;
  causes.for_each([&](int unit) {
    const Rank* rank = job.find(unit);
    UnitSet& kind = rank == nullptr                                                    ? unseen
                    : is_stopped(rank)                                                 ? stopped
                    : rank->status && rank->status->has_progressed                     ? progressing
                    : rank->cpu_percent >= kBusyCpuPercent || rank->state == "running" ? busy
                                                                                       : idle;
    kind.insert(unit);
  });
  const auto format_stack_hint = [&](const UnitSet& units) {
    return std::format("`fletch stack {} --rank {}` shows where", job.name(), units.to_string());
  };
  if (!stopped.empty()) return {"hang", format_units_with_verb(stopped, "is stopped", "are stopped")};
  // One idle unit blocks the waits that name it. If no wait names a cause, any active unit may end them.
  if (!idle.empty() && (are_direct_blockers || idle.size() == causes.size())) {
    return {"hang", std::format("{} did nothing in {}; {}", tool::format_ranks("unit", idle), interval,
                                format_stack_hint(idle))};
  }
  if (!unseen.empty()) return {"unknown", format_units_with_verb(unseen, "was not seen", "were not seen")};
  if (!busy.empty()) {
    return {"busy", std::format("{} using the CPU but made no step in {}, so either slow or looping; {}",
                                format_units_with_verb(busy, "is", "are"), interval, format_stack_hint(busy))};
  }
  if (!progressing.empty())
    return {"slow", std::format("{} moved on within {}", tool::format_ranks("unit", progressing), interval)};
  return {"hang", std::format("every unit waits, and none moved in {}", interval)};
}

Verdict classify_job(const WaitGraph& graph, const Job& job, double interval_seconds) {
  const std::string interval = format_seconds(interval_seconds);
  const auto any_group = [&](auto predicate) { return std::ranges::any_of(graph.groups, predicate); };
  if (any_group([](const WaitGroup& group) { return group.wait.is_persistent && !group.mismatches.empty(); })) {
    return {"deadlock", "the members of a team called different collectives"};
  }
  // A unit in a cycle that made progress has another thread, which may break the cycle.
  const auto is_stalled = [&](size_t index) {
    bool stalled = true;
    graph.groups[index].blockers.for_each([&](int unit) {
      const Rank* rank = job.find(unit);
      stalled = stalled && !(is_blocked(rank) && rank->status->has_progressed);
    });
    return stalled;
  };
  for (const std::vector<size_t>& cycle : graph.cycles) {
    if (std::ranges::all_of(cycle, is_stalled)) {
      return {"deadlock", std::format("the units wait for each other, and none of them moved in {}", interval)};
    }
  }
  const bool any_progress =
      std::ranges::any_of(job.ranks, [](const Rank& rank) { return rank.status && rank.status->has_progressed; });
  if (any_group([](const WaitGroup& group) { return group.wait.is_persistent; })) {
    const UnitSet causes = find_causes(graph, job);
    if (causes.empty() && any_progress)
      return {"slow", std::format("every unit waits, but some threads moved within {}", interval)};
    const bool are_direct_blockers = any_group([&](const WaitGroup& group) {
      return group.wait.is_persistent && !UnitSet::intersect(group.blockers, causes).empty();
    });
    return classify_causes(causes, are_direct_blockers, job, interval);
  }
  if (any_progress) return {"progress", std::format("the job moved on, and no wait lasted {}", interval)};
  return {"no waits", std::format("no unit waits in the runtime; `fletch stack {}` shows where they are", job.name())};
}

}  // namespace

Diagnosis diagnose(const Job& job, double interval_seconds) {
  Diagnosis diagnosis;
  const WaitGraph& graph = diagnosis.graph = build_wait_graph(job);
  std::vector<std::pair<bool, int>> priorities;
  for (const WaitGroup& group : graph.groups) {
    diagnosis.explanations.push_back(explain_group(group, graph, job));
    bool has_root_cause = !group.mismatches.empty();
    group.blockers.for_each([&](int unit) { has_root_cause = has_root_cause || !is_blocked(job.find(unit)); });
    priorities.emplace_back(has_root_cause, group.units.size());
  }
  diagnosis.order.resize(graph.groups.size());
  std::iota(diagnosis.order.begin(), diagnosis.order.end(), size_t{0});
  std::ranges::stable_sort(diagnosis.order, [&](size_t a, size_t b) { return priorities[a] > priorities[b]; });
  for (const std::vector<size_t>& cycle : graph.cycles) diagnosis.cycles.push_back(explain_cycle(cycle, graph));
  Verdict verdict = classify_job(graph, job, interval_seconds);
  diagnosis.verdict = verdict.name;
  diagnosis.conclusion = std::move(verdict.conclusion);
  return diagnosis;
}

}  // namespace fletch::inspect
