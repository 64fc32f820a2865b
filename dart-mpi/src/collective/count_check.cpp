#include <array>
#include <format>
#include <string>

#include "dart-mpi/src/collective/exchange.hpp"

namespace fletch {
namespace {

/// The ranks in [first, end).
struct RankInterval {
  int first;
  int end;

  [[nodiscard]] bool contains(int rank) const { return rank >= first && rank < end; }
};

std::uint64_t hash_block_sizes(const ExchangePattern& pattern, int me, RankInterval senders, RankInterval receivers) {
  const auto hash_pair = [](std::uint64_t sender, std::uint64_t receiver, std::size_t bytes) {
    return bytes == 0 ? 0 : mix_hash(sender << 32 | receiver, bytes);
  };
  std::uint64_t checksum = 0;
  for (int rank = receivers.first; senders.contains(me) && rank < receivers.end; ++rank) {
    checksum ^= hash_pair(me, rank, pattern.get_send_block(me, rank).size());
  }
  for (int rank = senders.first; receivers.contains(me) && rank < senders.end; ++rank) {
    checksum ^= hash_pair(rank, me, pattern.get_receive_block(me, rank).size());
  }
  return checksum;
}

}  // namespace

std::uint64_t ExchangePattern::compute_size_checksum(const CollectiveContext& context) const {
  const RankInterval all{0, context.size()};
  return has_variable_counts ? hash_block_sizes(*this, context.my_rank(), all, all) : 0;
}

void fail_on_count_mismatch(CollectiveContext& context, const ExchangePattern& pattern) {
  // Binary search for a sender and then a receiver whose checksum is not 0. It needs no memory, so it cannot fail.
  const int me = context.my_rank();
  RankInterval senders{0, context.size()};
  RankInterval receivers = senders;
  for (RankInterval* interval : {&senders, &receivers}) {
    while (interval->end - interval->first > 1) {
      const RankInterval upper_half{(interval->first + interval->end) / 2, interval->end};
      interval->end = upper_half.first;
      std::uint64_t checksum = hash_block_sizes(pattern, me, senders, receivers);
      context.run_allreduce({pattern.descriptor, &checksum, &checksum, sizeof(checksum)});
      if (checksum == 0) *interval = upper_half;
    }
  }
  const int sender = senders.first;
  const int receiver = receivers.first;
  const Blocks& counted = pattern.from_root ? pattern.send : pattern.receive;
  std::array<std::uint64_t, 3> sizes{me == sender ? pattern.get_send_block(me, receiver).size() : 0,
                                     me == receiver ? pattern.get_receive_block(me, sender).size() : 0,
                                     me == (pattern.from_root ? sender : receiver) ? counted.size : 0};
  context.run_allreduce({pattern.descriptor, sizes.data(), sizes.data(), sizeof(sizes)});
  const auto [send_bytes, receive_bytes, element_size] = sizes;
  fail(DART_ERR_INVAL, "count mismatch on team {}: rank {} has nsend{}={}, rank {} has nrecv{}={}", context.team_id(),
       sender, pattern.is_personalized ? std::format("[{}]", receiver) : "", send_bytes / element_size, receiver,
       pattern.from_root ? "" : std::format("[{}]", sender), receive_bytes / element_size);
}

}  // namespace fletch
