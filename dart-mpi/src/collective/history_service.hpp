#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <list>
#include <memory>

#include "dart-base/src/shm/call_history.hpp"
#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-mpi/src/collective/flag_memory.hpp"
#include "dart-mpi/src/collective/message_pair.hpp"

namespace fletch {

/// Gives a stalled unit the CallHistory of the unit that it waits for. A local peer's is read from shared memory. A
/// unit on another node answers a query from its progress callback, so only while it is in a call of the runtime.
class HistoryService {
 public:
  /// A query that has been sent.
  using Query = std::shared_ptr<MessagePair>;

  HistoryService(Job& job, const FlagMemory& flags, MessageMemoryCache& message_memory)
      : job_(job), flags_(flags), message_memory_(message_memory) {}

  /// Returns true if it has filled `snapshot`. Otherwise call it again with the same `query`, which starts out null.
  bool try_fetch(int unit, int team, Query& query, CallHistory::Snapshot& snapshot) noexcept;

  /// Answers queries. Most calls only decrement a counter.
  void poll() noexcept;

  /// The unit must not exit while any unit's count is above 0.
  int get_unanswered_count() noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  struct QueryMessage {
    int unit;
    int team;
  };

  [[nodiscard]] MatchKey get_query_key() const {
    return job_.mpi_resources().get_match_key(TagSpace::kArgumentCheck, 0);
  }
  [[nodiscard]] MatchKey get_reply_key() const {
    return job_.mpi_resources().get_match_key(TagSpace::kArgumentCheck, 1);
  }
  Query send_query(int unit, int team);
  void answer_queries();

  Job& job_;
  const FlagMemory& flags_;
  MessageMemoryCache& message_memory_;
  std::atomic<std::uint32_t> poll_count_{0};
  BiasedSpinLock lock_;  // Also keeps queries and replies between two units in the same order.
  Clock::time_point next_poll_time_;
  std::list<Query> queries_;
  std::list<MessagePair> incoming_;  // At most one, which receives the next query and then sends the reply.
  std::list<MessagePair> replies_;
};

}  // namespace fletch
