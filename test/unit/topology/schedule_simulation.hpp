#pragma once

#include <deque>
#include <map>

#include "dart-base/src/topology/allreduce_schedule.hpp"
#include "test/unit/common.hpp"

namespace fletch {

/// Simulates `schedules` with concatenation as the operation, and returns each participant's result. A deadlock, or a
/// message that is never received, fails the test.
inline std::map<int, std::vector<int>> simulate_schedules(const std::map<int, std::vector<Step>>& schedules,
                                                          std::map<int, std::vector<int>> values) {
  std::map<std::pair<int, int>, std::deque<std::vector<int>>> in_flight;
  std::map<int, std::size_t> half_steps;
  for (bool made_progress = true; std::exchange(made_progress, false);) {
    for (const auto& [me, steps] : schedules) {
      std::vector<int>& value = values[me];
      for (std::size_t& done = half_steps[me]; done < 2 * steps.size(); ++done, made_progress = true) {
        const Step& step = steps[done / 2];
        if (done % 2 == 0 && step.send) in_flight[{me, step.peer}].push_back(value);
        if (done % 2 == 0 || step.receive == Step::Receive::kNothing) continue;
        auto& queue = in_flight[{step.peer, me}];
        if (queue.empty()) break;
        if (step.receive == Step::Receive::kResult) value.clear();
        value.insert(step.receive == Step::Receive::kLower ? value.begin() : value.end(), queue.front().begin(),
                     queue.front().end());
        queue.pop_front();
      }
    }
  }
  for (const auto& [me, steps] : schedules) EXPECT_EQ(half_steps[me], 2 * steps.size()) << me << " is deadlocked";
  for (const auto& [endpoints, messages] : in_flight) {
    EXPECT_TRUE(messages.empty()) << endpoints.first << " to " << endpoints.second;
  }
  return values;
}

}  // namespace fletch
