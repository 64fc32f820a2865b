#pragma once

#include <mpi.h>

#include <memory>

#include "dart-armci/src/domains.hpp"
#include "dart-armci/src/groups.hpp"
#include "dart-armci/src/memory.hpp"
#include "dart-armci/src/messages.hpp"
#include "dart-armci/src/mutexes.hpp"
#include "dart-armci/src/pending_transfers.hpp"
#include "dart-armci/src/team.hpp"
#include "dart-armci/src/transfers.hpp"

namespace fletch::armci {

/// Initializes and finalizes DART, unless the application has already initialized it.
class DartSession {
 public:
  explicit DartSession(MPI_Comm comm);
  ~DartSession();
  DartSession(const DartSession&) = delete;
  DartSession& operator=(const DartSession&) = delete;

 private:
  bool owns_runtime_;
};

/// The library's state from ARMCI_Init to ARMCI_Finalize. Construction and destruction are collective over `comm`.
struct Context {
  Context(MPI_Comm comm, bool threaded);

  /// Completes the caller's transfers, then runs a barrier on the world group.
  void synchronize();

  DartSession session;
  std::shared_ptr<const Team> world;
  Domains domains;
  GroupTable groups;
  Messages messages;
  PendingTransfers pending_transfers;
  Memory memory;
  Transfers transfers;
  MutexSetTable mutex_sets;
  /// The set created by ARMCI_Create_mutexes, or null.
  MutexSet* standard_mutexes = nullptr;
};

/// Null outside ARMCI_Init. Not a smart pointer: a program that skips ARMCI_Finalize must not communicate at exit.
inline Context* current_context = nullptr;

bool is_mpi_running();

/// Reference counted: only the first `initialize` and the last `finalize` take effect.
void initialize(int thread_level, MPI_Comm comm);
void finalize();

}  // namespace fletch::armci
