#include "dart-armci/src/memory.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <mutex>

namespace fletch::armci {
namespace {

struct BlockExtent {
  void* address;
  size_t bytes;
};

/// Incremented whenever a block is freed, in any context, which invalidates every `cached_block`.
std::atomic<uint64_t> block_epoch = 1;

/// A thread's last lookup. A hit avoids the shared lock, whose cache line all threads would write.
struct CachedBlock {
  uint64_t epoch = 0;
  int proc = 0;
  Block block{};
};
thread_local CachedBlock cached_block;

/// Returns the segment id that all members with a block passed, or 0 if none has a block. The allreduce is also the
/// barrier that must precede a free.
int16_t allreduce_segment_id(const Team& team, int16_t own, const void* address) {
  const std::array<int, 2> local_bounds{own, own != 0 ? -own : INT_MIN};
  std::array<int, 2> max_bounds{};
  check_result(dart_allreduce(local_bounds.data(), max_bounds.data(), local_bounds.size(), DART_TYPE_INT, DART_OP_MAX,
                              team.id()));
  if (max_bounds[0] != 0 && max_bounds[0] != -max_bounds[1]) {
    fail("the processes passed blocks of different allocations; the caller passed block={}", address);
  }
  return static_cast<int16_t>(max_bounds[0]);
}

}  // namespace

Memory::Memory(const Team& world, const Domains& domains, PendingTransfers& pending_transfers, bool threaded)
    : world_(world),
      domains_(domains),
      pending_transfers_(pending_transfers),
      threaded_(threaded),
      address_maps_(world.size()) {}

Memory::~Memory() {
  ++block_epoch;
  // In the order of keys, which is the same for all members.
  while (!allocations_.empty()) allocations_.erase(allocations_.begin());
}

bool Memory::allocate(const std::shared_ptr<const Team>& team, size_t bytes, void** blocks) {
  std::fill_n(blocks, team->size(), nullptr);
  dart_gptr_t start = DART_GPTR_NULL;
  const dart_ret_t code = dart_team_memalloc_aligned(team->id(), bytes, DART_TYPE_BYTE, &start);
  if (code == DART_ERR_NOMEM) return false;
  check_result(code);

  auto allocation = std::make_unique<Allocation>(team, start);
  const auto extents =
      team->allgather(BlockExtent{bytes > 0 ? allocation->segment.get_mapped_address(team->rank()) : nullptr, bytes});
  if (std::ranges::all_of(extents, [](const BlockExtent& extent) { return extent.bytes == 0; })) {
    return true;  // All blocks are NULL, so ARMCI_Free cannot identify the allocation: free it now.
  }

  bool spans_nodes = false;
  for (int rank = 0; rank < team->size() && !spans_nodes; ++rank) {
    spans_nodes = !domains_.is_local_peer(team->to_world_rank(rank));
  }
  const std::lock_guard lock(mutex_);
  for (int rank = 0; rank < team->size(); ++rank) {
    if (extents[rank].bytes == 0) continue;
    const int proc = team->to_world_rank(rank);
    blocks[rank] = domains_.is_local_peer(proc) ? allocation->segment.get_mapped_address(rank) : extents[rank].address;
    address_maps_[proc].insert(
        {reinterpret_cast<uintptr_t>(blocks[rank]), extents[rank].bytes, rank, start.segid, start.teamid, spans_nodes});
  }
  allocation->blocks.assign(blocks, blocks + team->size());
  allocations_.emplace(Key{start.teamid, start.segid}, std::move(allocation));
  return true;
}

void Memory::free(const Team* team, void* own_block) {
  int16_t own_segment = 0;
  if (own_block != nullptr) {
    const std::shared_lock lock(mutex_);
    const auto address = reinterpret_cast<uintptr_t>(own_block);
    const Block* own = address_maps_[world_.rank()].find(address);
    if (own == nullptr || own->base != address)
      fail("block={} is not the base address of one of the caller's blocks", own_block);
    if (team == nullptr) team = &allocations_.at({own->team, own->segment})->segment.team();
    if (team->id() != own->team) fail("block={} was allocated on a different group", own_block);
    own_segment = own->segment;
  }
  if (team == nullptr)
    fail(
        "argument 'block' is NULL and 'group' is invalid: it was freed or never created, or the caller is not a "
        "member");

  pending_transfers_.fence(PendingTransfers::kAllProcs);
  const int16_t segment = allreduce_segment_id(*team, own_segment, own_block);
  if (segment == 0) return;

  // Declared before `lock`: its destructor is collective and must run after the unlock.
  std::unique_ptr<Allocation> allocation;
  const std::lock_guard lock(mutex_);
  ++block_epoch;
  allocation = std::move(allocations_.extract({team->id(), segment}).mapped());
  const std::vector<void*>& blocks = allocation->blocks;
  if (blocks[team->rank()] != own_block)
    fail("argument 'block' is NULL, but the caller's block is {}", blocks[team->rank()]);
  for (int rank = 0; rank < team->size(); ++rank) {
    if (blocks[rank] != nullptr)
      address_maps_[team->to_world_rank(rank)].erase(reinterpret_cast<uintptr_t>(blocks[rank]));
  }
}

Block Memory::find_block(int proc, const void* address, size_t bytes) const {
  if (!threaded_) return find_block_unlocked(proc, address, bytes);
  CachedBlock& cached = cached_block;
  if (cached.epoch != block_epoch.load(std::memory_order_relaxed) || cached.proc != proc ||
      !cached.block.contains(reinterpret_cast<uintptr_t>(address), bytes)) {
    const std::shared_lock lock(mutex_);
    cached = {block_epoch.load(std::memory_order_relaxed), proc, find_block_unlocked(proc, address, bytes)};
  }
  return cached.block;
}

const Block& Memory::find_block_unlocked(int proc, const void* address, size_t bytes) const {
  world_.require_rank(proc);
  const auto address_value = reinterpret_cast<uintptr_t>(address);
  const Block* block = address_maps_[proc].find(address_value);
  if (block == nullptr) fail("remote address {} is not in any block of proc={}", address, proc);
  if (!block->contains(address_value, bytes)) {
    fail("out-of-bounds access: offset={} + size={} exceeds block size {} (address={}, proc={})",
         address_value - block->base, bytes, block->bytes, address, proc);
  }
  return *block;
}

}  // namespace fletch::armci
