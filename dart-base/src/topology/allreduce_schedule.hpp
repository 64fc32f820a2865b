#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace fletch {

/// One step of a message-based allreduce: send the partial result to `peer`, receive one from it, or both.
struct Step {
  /// The received value is the lower-rank operand, the higher-rank operand, or the final result.
  enum class Receive : std::uint8_t { kNothing, kLower, kUpper, kResult };

  int peer = 0;
  bool send = false;
  Receive receive = Receive::kNothing;
};

/// The steps of participant `me` in recursive doubling among `count` participants. Operands are combined in participant
/// order, and all results are bitwise identical.
std::vector<Step> make_recursive_doubling_schedule(int count, int me);

/// The same for participants in groups, where only each group's leader communicates with other groups. `group_of`, the
/// group of each participant, is sorted.
std::vector<Step> make_hierarchical_schedule(std::span<const int> group_of, int me);

}  // namespace fletch
