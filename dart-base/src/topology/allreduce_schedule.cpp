#include "dart-base/src/topology/allreduce_schedule.hpp"

#include <algorithm>
#include <bit>

#include "dart-base/src/util/assert.hpp"

namespace fletch {

using Receive = Step::Receive;

std::vector<Step> make_recursive_doubling_schedule(int count, int me) {
  FLETCH_ASSERT(me >= 0 && me < count);
  // The first `extra` pairs merge, which leaves a power of two.
  const int power_of_two = static_cast<int>(std::bit_floor(static_cast<unsigned>(count)));
  const int extra = count - power_of_two;
  const bool paired = me < 2 * extra;
  if (paired && me % 2 == 0) return {{me + 1, true, Receive::kResult}};

  std::vector<Step> steps;
  if (paired) steps.push_back({me - 1, false, Receive::kLower});
  const int position = paired ? me / 2 : me - extra;
  for (int distance = 1; distance < power_of_two; distance *= 2) {
    const int other = position ^ distance;
    steps.push_back(
        {other < extra ? 2 * other + 1 : other + extra, true, other < position ? Receive::kLower : Receive::kUpper});
  }
  if (paired) steps.push_back({me - 1, true, Receive::kNothing});
  return steps;
}

std::vector<Step> make_hierarchical_schedule(std::span<const int> group_of, int me) {
  const int count = static_cast<int>(group_of.size());
  FLETCH_ASSERT(me >= 0 && me < count && std::ranges::is_sorted(group_of));
  if (group_of.front() == group_of.back()) return make_recursive_doubling_schedule(count, me);

  std::vector<int> leaders;
  for (int index = 0; index < count; ++index) {
    if (index == 0 || group_of[index] != group_of[index - 1]) leaders.push_back(index);
  }
  const auto next_leader = std::ranges::upper_bound(leaders, me);
  const int group_end = next_leader == leaders.end() ? count : *next_leader;
  const int position = me - *std::prev(next_leader);

  // A binomial tree reduces to the group's leader and then broadcasts the result.
  std::vector<Step> steps;
  for (int distance = 1; (position & distance) == 0 && me + distance < group_end; distance *= 2) {
    steps.push_back({me + distance, false, Receive::kUpper});
  }
  const std::size_t child_count = steps.size();
  if (position != 0) {
    steps.push_back({me - (position & -position), true, Receive::kResult});
  } else {
    const auto group = static_cast<int>(next_leader - leaders.begin()) - 1;
    for (const Step& step : make_recursive_doubling_schedule(static_cast<int>(leaders.size()), group)) {
      steps.push_back({leaders[step.peer], step.send, step.receive});
    }
  }
  for (std::size_t child = child_count; child-- > 0;) steps.push_back({steps[child].peer, true, Receive::kNothing});
  return steps;
}

}  // namespace fletch
