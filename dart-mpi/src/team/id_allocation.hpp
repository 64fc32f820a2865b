#pragma once

#include <dash/dart/if/dartx.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "dart-base/src/allocator/id_pool.hpp"
#include "dart-mpi/src/collective/collective_context.hpp"

namespace fletch {

/// A request for ids that are free on every unit that needs them, and other data to piggyback on the same allreduce.
struct IdRequest {
  CollectiveDescriptor descriptor;
  const char* id_kind = "";  // Names the ids in the error message, such as "team".
  int count = 1;             // Equal on all units.
  bool needs_ids = true;
  /// If set, its maximum over the units is computed too.
  const std::atomic<std::uint64_t>* sequence_number = nullptr;
  /// Summed over the units.
  std::uint64_t group_checksum = 0;
  /// In: zero except for the caller's entry. Out: every unit's entry. At most `kMaxTableBytes`.
  std::span<std::byte> table = {};
  /// If set, merges two tables in place of XOR.
  dart_operator_t merge_tables = nullptr;
  /// Allocated for each id before the allreduce, so that all units learn if one is out of memory.
  std::size_t storage_bytes = 0;

  static constexpr std::size_t kMaxTableBytes = AllreduceArgs::kMaxFirstRoundBytes - kCacheLine;
};

/// Ids reserved on every unit that needs them. The destructor releases those not claimed.
class AllocatedIds {
 public:
  /// Collective, usually one allreduce. Throws on all units if the ids are exhausted.
  AllocatedIds(CollectiveContext& context, IdPool& pool, const IdRequest& request);
  AllocatedIds(const AllocatedIds&) = delete;
  AllocatedIds& operator=(const AllocatedIds&) = delete;
  ~AllocatedIds() { pool_.commit_reservation(reserved_, claimed_); }

  /// The id at `index`, which the caller now owns.
  int claim(int index);
  /// The `storage_bytes` for the id at `index`, from `operator new`, which the caller now owns.
  void* release_storage(int index) { return storage_[index].release(); }
  [[nodiscard]] std::uint64_t max_sequence_number() const { return payload_.max_sequence_number; }
  [[nodiscard]] bool do_groups_match() const { return payload_.group_checksum == 0; }

 private:
  struct IdPayload {
    IdPool::FreeIdMask free_ids;
    std::uint64_t max_sequence_number = 0;
    std::uint64_t group_checksum = 0;
  };

  struct StorageDeleter {
    void operator()(void* storage) const { ::operator delete(storage); }
  };

  static void merge(const void* lower, void* upper, std::size_t bytes, void* request);
  void allreduce_payload(CollectiveContext& context, const IdRequest& request, std::span<std::byte> table);

  IdPool& pool_;
  IdPool::FreeIdMask reserved_;
  IdPayload payload_;
  std::uint64_t chosen_ = 0;
  std::uint64_t claimed_ = 0;
  std::array<std::unique_ptr<void, StorageDeleter>, DARTX_GRID_MAX_DIMS> storage_;
};

}  // namespace fletch
