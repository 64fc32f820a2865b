#include "dart-mpi/src/collective/leader_reduction.hpp"

#include <bit>

#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/copy.hpp"

namespace fletch {
namespace {

int get_folded_pair_count(const LeaderGroup& leaders) {
  return leaders.size() - static_cast<int>(std::bit_floor(static_cast<unsigned>(leaders.size())));
}

/// The halving needs a power of two of participants, so the first pairs of leaders are folded into one each. Nearest
/// neighbors exchange first and most, which keeps index order, and most of the traffic under a switch.
class LeaderReduction {
 public:
  LeaderReduction(CollectiveContext& context, const LeaderGroup& leaders, const ReductionOp& combine,
                  const std::byte* input, std::span<std::byte> result, std::byte* scratch)
      : messages_(context),
        leaders_(leaders),
        combine_(combine),
        operand_(input),
        result_(result),
        scratch_(scratch),
        pair_count_(get_folded_pair_count(leaders)),
        participant_count_(leaders.size() - pair_count_),
        me_(to_participant(leaders.my_index())) {}

  void run() {
    const int my_index = leaders_.my_index();
    const bool is_allreduce = leaders_.root_index() < 0;
    const int folded_rank = me_ < pair_count_ ? leaders_.get_rank(my_index ^ 1) : -1;
    if (to_index(me_) != my_index) {
      messages_.send({operand_, result_.size()}, folded_rank);
      messages_.wait();
      if (is_allreduce) messages_.receive(result_, folded_rank);
      return;
    }
    if (folded_rank >= 0) receive_and_combine(result_, folded_rank, my_index % 2 == 0);
    reduce_range(result_, 1);
    if (folded_rank >= 0 && is_allreduce) messages_.send(result_, folded_rank);
  }

 private:
  [[nodiscard]] int to_participant(int index) const {
    return index < 2 * pair_count_ ? index / 2 : index - pair_count_;
  }
  [[nodiscard]] int to_index(int participant) const {
    if (participant >= pair_count_) return participant + pair_count_;
    return leaders_.root_index() == 2 * participant + 1 ? leaders_.root_index() : 2 * participant;
  }
  [[nodiscard]] const std::byte* get_operand(std::span<std::byte> range) const {
    return operand_ + (range.data() - result_.data());
  }

  /// Combines `range` of this leader's operand with that of `rank`, into the result.
  void receive_and_combine(std::span<std::byte> range, int rank, bool is_lower) {
    const std::byte* own = get_operand(range);
    const bool is_in_place = own == range.data();
    const bool receives_in_result = !is_in_place && (is_lower || combine_.commutes);
    messages_.receive({receives_in_result ? range.data() : scratch_, range.size()}, rank);
    messages_.wait();
    if (receives_in_result) {
      combine_(own, range.data(), range.size());
    } else if (is_lower && !combine_.commutes) {
      combine_(own, scratch_, range.size());
      copy_bytes(range.data(), scratch_, range.size());
    } else {
      if (!is_in_place) copy_bytes(range.data(), own, range.size());
      combine_(scratch_, range.data(), range.size());
    }
    operand_ = result_.data();
  }

  /// Reduces `range` over the participants that differ from this one in the bits from `mask` up. Returns whether this
  /// one then holds it.
  bool reduce_range(std::span<std::byte> range, int mask) {
    if (mask == participant_count_) return true;
    const int rank = leaders_.get_rank(to_index(me_ ^ mask));
    const bool is_lower = (me_ & mask) == 0;
    const std::size_t middle = range.size() / combine_.granularity_bytes / 2 * combine_.granularity_bytes;
    const std::span<std::byte> own_half = is_lower ? range.first(middle) : range.subspan(middle);
    const std::span<std::byte> other_half = is_lower ? range.subspan(middle) : range.first(middle);
    messages_.send({get_operand(other_half), other_half.size()}, rank);
    receive_and_combine(own_half, rank, is_lower);
    if (!reduce_range(own_half, 2 * mask)) return false;

    const bool is_allreduce = leaders_.root_index() < 0;
    const bool needs_result = is_allreduce || ((me_ ^ to_participant(leaders_.root_index())) & mask) == 0;
    if (needs_result) messages_.receive(other_half, rank);
    if (is_allreduce || !needs_result) messages_.send(own_half, rank);
    messages_.wait();
    return needs_result;
  }

  PairwiseMessages messages_;
  const LeaderGroup& leaders_;
  const ReductionOp& combine_;
  const std::byte* operand_;  // The input until the first combination, and the result afterwards.
  std::span<std::byte> result_;
  std::byte* scratch_;
  int pair_count_;
  int participant_count_;
  int me_;
};

}  // namespace

std::size_t get_leader_scratch_bytes(const LeaderGroup& leaders, std::size_t bytes, std::size_t granularity_bytes) {
  return leaders.my_index() < 2 * get_folded_pair_count(leaders) ? bytes : bytes / 2 + granularity_bytes;
}

void reduce_among_leaders(CollectiveContext& context, const LeaderGroup& leaders, const ReductionOp& combine,
                          const std::byte* input, std::span<std::byte> result, std::byte* scratch) {
  FLETCH_ASSERT(leaders.size() > 1);
  LeaderReduction(context, leaders, combine, input, result, scratch).run();
}

}  // namespace fletch
