#pragma once

#include <dash/dart/if/dart_locality.h>
#include <dash/dart/if/dartx_rpc.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dartx {
namespace detail {

using DomainTag = std::array<char, DART_LOCALITY_DOMAIN_TAG_MAX_SIZE>;

/// The neighbors of `rank` in a hypercube over the leaves of the locality tree, nearest first. `tags` is by rank.
inline std::vector<int> select_victims(const std::vector<DomainTag>& tags, int rank) {
  std::vector<int> order(tags.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int member) -> const DomainTag& { return tags[member]; });
  const auto position = static_cast<std::size_t>(std::ranges::find(order, rank) - order.begin());
  std::vector<int> victims;
  for (std::size_t bit = 1; bit < order.size(); bit *= 2) {
    if ((position ^ bit) < order.size()) {
      victims.push_back(order[position ^ bit]);
    }
  }
  std::ranges::stable_sort(victims, std::greater(), [&](int victim) {
    return std::count(tags[rank].begin(), std::ranges::mismatch(tags[rank], tags[victim]).in1, '.');
  });
  return victims;
}

/// Collective.
inline std::vector<int> find_victims(TeamView team) {
  team.barrier();  // Unlike the allgather, this serves the calls that other members may still wait for.
  dart_unit_locality_t* locality = nullptr;
  check(dart_unit_locality(team.id(), team.rank(), &locality));
  std::array<DomainTag, 1> own{};
  std::copy_n(locality->domain_tag, strnlen(locality->domain_tag, own[0].size()), own[0].begin());
  std::vector<DomainTag> tags(team.size());
  allgather(team, own, tags);
  return select_victims(tags, team.rank());
}

}  // namespace detail

/// Tasks that the members of a team run together, with work stealing.
///
/// An idle member asks its victims in turn. A victim without spare tasks remembers the request and serves it later, so
/// an idle member sends nothing (lifeline-based stealing). Termination is detected with Dijkstra and Scholten's tree.
template <Serializable Task>
class TaskPool {
 public:
  explicit TaskPool(TeamView team)
      : team_(team),
        victims_(detail::find_victims(team)),
        signal_(team, [this](int source, Signal signal) { handle_signal(source, signal); }),
        transfer_(team, [this](int source, std::string_view tasks) { accept_tasks(source, tasks); }) {}
  TaskPool(const TaskPool&) = delete;
  TaskPool& operator=(const TaskPool&) = delete;

  /// Local. Tasks and handlers may call it.
  void push(Task task) {
    tasks_.push_back(std::move(task));
    has_event_ = 1;
  }

  /// Collective. Calls `function(task)` once for each task, on any member, until no task is left and all remote calls
  /// on the team have run. A member runs its newest task first. If `function` throws, the other tasks still run, and
  /// this then throws on all members.
  template <std::invocable<Task> Function>
  void run(Function function) {
    std::exception_ptr failure;
    const auto run_barrier = [&] {
      try {
        rpc_barrier(team_);
      } catch (const Error& error) {
        if (error.code() != DART_ERR_OTHER) {
          throw;
        }
        failure = failure ? failure : std::current_exception();
      }
    };
    run_barrier();
    // Another round is needed only if the handler of a remote call has pushed a task.
    while (allreduce(team_, tasks_.size(), Op::kMax) != 0) {
      start_round();
      while (is_running_) {
        tasks_.empty() ? wait_for_tasks() : run_tasks(function);
      }
      run_barrier();
    }
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  enum class Signal : char { kRequest, kRequestAnswered, kAcknowledge, kFinish };

  /// The initial tree is a binary heap of the ranks.
  template <typename Visit>
  void for_each_initial_child(Visit visit) const {
    for (int child = 2 * team_.rank() + 1; child <= 2 * team_.rank() + 2 && child < team_.size(); ++child) {
      visit(child);
    }
  }

  void start_round() {
    is_running_ = is_engaged_ = true;
    parent_ = team_.rank() == 0 ? -1 : (team_.rank() - 1) / 2;
    unacknowledged_count_ = 0;
    for_each_initial_child([&](int) { ++unacknowledged_count_; });
    thieves_.clear();
    next_victim_ = 0;
    is_request_pending_ = false;
  }

  /// Returns false if `action` has thrown, which the next barrier reports. An exception from a task or from its hooks
  /// must not skip a signal, since other members wait for those.
  template <typename Action>
  bool run_or_record_failure(Action action) {
    try {
      action();
      return true;
    } catch (...) {
      check(dartx_rpc_fail(signal_.handle(), detail::get_exception_message()));
      return false;
    }
  }

  /// Removes the newest task, even if moving it throws.
  Task pop_task() {
    const auto pop_back = [](std::deque<Task>* tasks) { tasks->pop_back(); };
    const std::unique_ptr<std::deque<Task>, decltype(pop_back)> guard(&tasks_, pop_back);
    return std::move(tasks_.back());
  }

  /// Runs tasks for about kPollInterval, then serves thieves.
  template <typename Function>
  void run_tasks(Function& function) {
    constexpr std::chrono::microseconds kPollInterval{50};
    constexpr int kMaxTasksPerPoll = 1024;
    const Clock::time_point start = Clock::now();
    int count = 0;
    for (; count < tasks_per_poll_ && !tasks_.empty(); ++count) {
      run_or_record_failure([&] { function(pop_task()); });
    }
    const auto task_time = std::max((Clock::now() - start) / count, Clock::duration(1));
    const int limit = std::min(2 * tasks_per_poll_, kMaxTasksPerPoll);
    tasks_per_poll_ = static_cast<int>(std::clamp<Clock::rep>(kPollInterval / task_time, 1, limit));
    while (!thieves_.empty() && tasks_.size() > 1) {
      const auto nearest = std::ranges::find_first_of(victims_, thieves_);  // The hypercube is symmetric.
      std::erase(thieves_, *nearest);
      share_tasks(*nearest);
    }
    rpc_progress();
  }

  /// The state changes before each send, since a send can run handlers.
  void wait_for_tasks() {
    has_event_ = 0;
    if (is_engaged_ && unacknowledged_count_ == 0) {
      is_engaged_ = false;
      parent_ < 0 ? finish_round() : signal_.send(parent_, team_.rank(), Signal::kAcknowledge);
    } else if (!is_request_pending_ && next_victim_ < victims_.size()) {
      is_request_pending_ = true;
      signal_.send(victims_[next_victim_++], team_.rank(), Signal::kRequest);
    } else {
      check(dartx_rpc_wait(signal_.handle(), -1, &has_event_));
    }
  }

  void finish_round() {
    is_running_ = false;
    for_each_initial_child([&](int child) { signal_.send(child, team_.rank(), Signal::kFinish); });
  }

  /// Sends the older half, which in a tree search holds the larger subtrees. If encoding throws, they all stay here.
  void share_tasks(int thief) {
    constexpr std::size_t kMaxSharedTasks = 4096;
    const auto end = tasks_.begin() + static_cast<std::ptrdiff_t>(std::min(tasks_.size() / 2, kMaxSharedTasks));
    std::string bytes;
    const auto encode_task = [&](const Task& task) {
      const auto& wire = detail::to_wire(task);
      const std::size_t offset = bytes.size();
      bytes.resize(offset + detail::get_wire_size(wire));
      char* cursor = &bytes[offset];
      detail::write_wire(cursor, wire);
    };
    if (run_or_record_failure([&] { std::for_each(tasks_.begin(), end, encode_task); })) {
      tasks_.erase(tasks_.begin(), end);
      ++unacknowledged_count_;
      transfer_.send(thief, team_.rank(), bytes);
    }
  }

  void accept_tasks(int source, std::string_view bytes) {
    for (const char* cursor = bytes.data(); cursor != bytes.data() + bytes.size();) {
      run_or_record_failure([&] { tasks_.push_back(detail::from_wire<Task>(detail::read_wire<Task>(cursor))); });
    }
    has_event_ = 1;
    next_victim_ = 0;
    if (std::exchange(is_engaged_, true)) {
      signal_.send(source, team_.rank(), Signal::kAcknowledge);
    } else {
      parent_ = source;
    }
  }

  void handle_signal(int source, Signal signal) {
    has_event_ = 1;
    if (signal == Signal::kRequest) {
      std::erase(thieves_, source);
      tasks_.size() > 1 ? share_tasks(source) : thieves_.push_back(source);
      signal_.send(source, team_.rank(), Signal::kRequestAnswered);
    } else if (signal == Signal::kRequestAnswered) {
      is_request_pending_ = false;
    } else if (signal == Signal::kAcknowledge) {
      --unacknowledged_count_;
    } else {
      finish_round();
    }
  }

  TeamView team_;
  std::vector<int> victims_;
  std::deque<Task> tasks_;
  std::vector<int> thieves_;  // Whose last request found no spare tasks.
  std::size_t next_victim_ = 0;
  int tasks_per_poll_ = 1;
  int has_event_ = 0;
  bool is_request_pending_ = false;
  bool is_running_ = false;
  // An engaged member owes `parent_` an acknowledgment, which it sends once it is idle and is owed none itself.
  bool is_engaged_ = false;
  int parent_ = -1;
  int unacknowledged_count_ = 0;
  Rpc<void(int, Signal)> signal_;
  Rpc<void(int, std::string_view)> transfer_;
};

}  // namespace dartx
