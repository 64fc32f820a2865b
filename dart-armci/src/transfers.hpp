#pragma once

#include <armci.h>

#include "dart-armci/src/domains.hpp"
#include "dart-armci/src/layout.hpp"
#include "dart-armci/src/memory.hpp"
#include "dart-armci/src/pending_transfers.hpp"
#include "dart-armci/src/scaling.hpp"
#include "dart-armci/src/transfer_types.hpp"

namespace fletch::armci {

/// When the local buffer is released.
enum class Completion {
  kOnReturn,
  /// Later, by a request that can be tested.
  kRequest,
  /// Later, by a flush, which lets the runtime aggregate small transfers.
  kFlush,
};

struct Operation {
  TransferKind kind;
  int proc;
  Completion completion = Completion::kOnReturn;
  /// For accumulates.
  const Scaling* scaling = nullptr;
};

/// One-sided operations on ARMCI's addresses.
class Transfers {
 public:
  Transfers(const Team& world, const Domains& domains, const Memory& memory, PendingTransfers& pending_transfers)
      : world_(world), domains_(domains), memory_(memory), pending_transfers_(pending_transfers) {}

  void transfer_contiguous(const Operation& operation, void* src, void* dst, int bytes);
  void transfer_strided(const Operation& operation, void* src, void* dst, const Layout& layout);
  void transfer_vector(Operation operation, const armci_giov_t* vectors, int count);
  void read_modify_write(int op, void* local, void* remote, int value, int proc);

 private:
  /// Transfers the consecutive segments from index `first` that lie in one block. Returns the index after the last.
  int transfer_block_segments(const Operation& operation, const armci_giov_t& vector, int first);
  void transfer_segments(const Operation& operation, const Block& block, size_t bytes, size_t count, void* const* src,
                         void* const* dst);
  void transfer_plane(const Operation& operation, const Block& block, const Plane& plane, std::byte* src,
                      std::byte* dst);
  void transfer_plane_inter_node(const Operation& operation, const Block& block, const Plane& plane, std::byte* src,
                                 std::byte* dst);
  void complete_or_track(const Operation& operation, const Block& block, const Region& region);
  template <typename Integer>
  void fetch_and_op(dart_datatype_t type, bool swap, void* local, void* remote, int value, int proc);

  const Team& world_;
  const Domains& domains_;
  const Memory& memory_;
  PendingTransfers& pending_transfers_;
  StridedTypeCache strided_types_;
};

}  // namespace fletch::armci
