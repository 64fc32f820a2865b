#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "dart-base/src/shm/node_lock.hpp"
#include "dart-mpi/src/lock/ticket_word.hpp"
#include "dart-mpi/src/rma/address_space.hpp"

namespace fletch {

/// A cohort lock over the threads of a team. Each node has a local ticket lock in shared memory. On a multi-node team,
/// its owner also needs a global ticket lock, accessed through MPI, which a node keeps for up to kMaxLocalHandoffs
/// acquisitions. A ticket cannot be given back, so an MPI failure after taking one ends the job.
class Lock {
 public:
  /// Collective.
  Lock(AddressSpace& space, Team& team);

  void acquire();
  bool try_acquire();
  void release();

  [[nodiscard]] bool is_team_alive() const { return *team_ != nullptr; }
  /// Collective. Frees the memory.
  void close();

 private:
  struct SharedState {
    NodeLock local_lock;
    TicketWord global_lock;  // Used on the first node only, and only through MPI.
  };

  [[nodiscard]] Team& get_team() const;
  [[nodiscard]] WaitReason make_wait_reason(int owner_unit = -1) const;
  void check_not_owner() const;
  void acquire_local();
  void release_local();
  void record_owner();
  TicketWord fetch_add_global(std::uint64_t increment);
  void acquire_global();
  bool try_acquire_global();

  AddressSpace& space_;
  Team::WeakTeamRef team_;
  std::int64_t serial_;
  bool is_single_node_;
  SharedState* shared_state_ = nullptr;
  RemoteAddress global_lock_address_;
  TicketWord cached_global_lock_;  // Guarded by `local_lock`.
  std::atomic<std::thread::id> owner_thread_;
};

}  // namespace fletch
