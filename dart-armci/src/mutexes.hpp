#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "dart-armci/src/pending_transfers.hpp"
#include "dart-armci/src/team.hpp"

namespace fletch::armci {

/// Ticket locks in the memory of the hosting process. A DART lock would cost one collective call per mutex.
/// Construction and destruction are collective.
class MutexSet {
 public:
  MutexSet(const std::shared_ptr<const Team>& team, int count, PendingTransfers& pending_transfers);
  ~MutexSet();

  void lock(int mutex, int proc);
  bool try_lock(int mutex, int proc);
  void unlock(int mutex, int proc);

 private:
  struct Counters {
    dart_gptr_t next_ticket;
    dart_gptr_t now_serving;
  };

  [[nodiscard]] Counters get_counters(int mutex, int proc) const;
  void record_holder(int mutex, int proc);

  /// Mutex counts, indexed by rank in the team.
  std::vector<int> mutex_counts_;
  Segment segment_;
  PendingTransfers& pending_transfers_;
  std::mutex holders_mutex_;
  /// The thread that holds each mutex locked by this process, keyed by (mutex, proc).
  std::map<std::pair<int, int>, std::thread::id> holders_;
};

/// The existing mutex sets. A handle is the address of a MutexSet.
class MutexSetTable {
 public:
  explicit MutexSetTable(PendingTransfers& pending_transfers) : pending_transfers_(pending_transfers) {}
  ~MutexSetTable();

  MutexSet* create(const std::shared_ptr<const Team>& team, int count);
  void destroy(const void* handle);
  MutexSet& at(const void* handle);

 private:
  std::list<MutexSet>::iterator find(const void* handle);

  PendingTransfers& pending_transfers_;
  /// Guards the links of `sets_`; never held while communicating.
  std::mutex mutex_;
  std::list<MutexSet> sets_;
};

}  // namespace fletch::armci
