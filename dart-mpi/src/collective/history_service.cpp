#include "dart-mpi/src/collective/history_service.hpp"

#include <cstring>
#include <mutex>
#include <new>
#include <optional>

#include "dart-mpi/src/mpi/workarounds.hpp"
#include "dart-mpi/src/progress/run_or_abort.hpp"

namespace fletch {

static_assert(sizeof(CallHistory::Snapshot) <= MessageMemoryCache::kBytes / 2);

bool HistoryService::try_fetch(int unit, int team, Query& query, CallHistory::Snapshot& snapshot) noexcept {
  if (job_.node_map().is_local_peer(unit)) {
    snapshot.read(flags_.get_history(team, job_.node_map().local_rank(unit)));
    return true;
  }
  const std::scoped_lock guard(lock_);
  if (!query) query = run_or_abort([&] { return send_query(unit, team); });
  if (!query->test()) return false;
  std::memcpy(&snapshot, query->receive_buffer(), sizeof(snapshot));
  queries_.remove(query);
  query.reset();
  return true;
}

HistoryService::Query HistoryService::send_query(int unit, int team) {
  const Query& query = queries_.emplace_back(std::make_shared<MessagePair>(message_memory_));
  const QueryMessage message{job_.me(), team};
  std::memcpy(query->send_buffer(), &message, sizeof(message));
  query->start_receive(unit, get_reply_key());
  query->start_send(sizeof(message), unit, get_query_key());
  return query;
}

void HistoryService::poll() noexcept {
  constexpr std::uint32_t kCallsPerClockRead = 32;
  constexpr std::chrono::milliseconds kPollInterval{10};
  // A lost increment only delays a poll.
  const std::uint32_t count = poll_count_.load(std::memory_order_relaxed) + 1;
  poll_count_.store(count, std::memory_order_relaxed);
  if (count % kCallsPerClockRead != 0) return;
  const std::unique_lock guard(lock_, std::try_to_lock);
  if (!guard || Clock::now() < next_poll_time_) return;
  next_poll_time_ = Clock::now() + kPollInterval;
  run_or_abort([&] { answer_queries(); });
  queries_.remove_if([](const Query& query) { return query->test(); });
}

void HistoryService::answer_queries() {
  while (true) {
    if (incoming_.empty()) {
      const std::optional<int> source = find_wildcard_source(get_query_key());
      if (!source) break;
      incoming_.emplace_back(message_memory_).start_receive(*source, get_query_key());
    }
    MessagePair& reply = incoming_.front();
    if (!reply.test()) break;
    replies_.splice(replies_.end(), incoming_);
    QueryMessage message{};
    std::memcpy(&message, reply.receive_buffer(), sizeof(message));
    (new (reply.send_buffer()) CallHistory::Snapshot)
        ->read(flags_.get_history(message.team, job_.node_map().local_rank(job_.me())));
    reply.start_send(sizeof(CallHistory::Snapshot), message.unit, get_reply_key());
  }
  replies_.remove_if([](MessagePair& reply) { return reply.test(); });
}

int HistoryService::get_unanswered_count() noexcept {
  const std::scoped_lock guard(lock_);
  queries_.remove_if([](const Query& query) { return query->test(); });
  return static_cast<int>(queries_.size());
}

}  // namespace fletch
