#include <atomic>
#include <cstdlib>

#include "dart-armci/src/api/boundary.hpp"

using namespace fletch::armci;

namespace {

/// A null `group` means the world.
int allocate_blocks(const char* call, void** blocks, armci_size_t bytes, ARMCI_Group* const* group) {
  return run_with_context(call, [&](Context& context) {
    const auto& team = group != nullptr ? context.groups.at(*group).team() : context.world;
    const size_t size = require_non_negative(bytes, "bytes");
    return context.memory.allocate(team, size, require_pointer(blocks, "blocks")) ? 0 : 1;
  });
}

int free_world_block(const char* call, void* block) {
  return run_with_context(call, [&](Context& context) { context.memory.free(context.world.get(), block); });
}

}  // namespace

FLETCH_PROFILED(ARMCI_Malloc, PARMCI_Malloc);
FLETCH_PROFILED(ARMCI_Free, PARMCI_Free);
FLETCH_PROFILED(ARMCI_Malloc_memdev, PARMCI_Malloc_memdev);
FLETCH_PROFILED(ARMCI_Malloc_group_memdev, PARMCI_Malloc_group_memdev);
FLETCH_PROFILED(ARMCI_Free_memdev, PARMCI_Free_memdev);
FLETCH_PROFILED(ARMCI_Malloc_local, PARMCI_Malloc_local);
FLETCH_PROFILED(ARMCI_Free_local, PARMCI_Free_local);
FLETCH_PROFILED(ARMCI_Access_begin, PARMCI_Access_begin);
FLETCH_PROFILED(ARMCI_Access_end, PARMCI_Access_end);

int ARMCI_Malloc(void** blocks, armci_size_t bytes) { return allocate_blocks(__func__, blocks, bytes, nullptr); }

int ARMCI_Malloc_group(void** blocks, armci_size_t bytes, ARMCI_Group* group) {
  return allocate_blocks(__func__, blocks, bytes, &group);
}

int ARMCI_Malloc_memdev(void** blocks, armci_size_t bytes, const char* /*device*/) {
  return allocate_blocks(__func__, blocks, bytes, nullptr);
}

int ARMCI_Malloc_group_memdev(void** blocks, armci_size_t bytes, ARMCI_Group* group, const char* /*device*/) {
  return allocate_blocks(__func__, blocks, bytes, &group);
}

int ARMCI_Free(void* block) { return free_world_block(__func__, block); }

int ARMCI_Free_memdev(void* block) { return free_world_block(__func__, block); }

int ARMCI_Free_group(void* block, ARMCI_Group* group) {
  return run_with_context(__func__, [&](Context& context) {
    // Global Arrays frees the group of a read-only array before its memory.
    const Group* live_group = context.groups.find(group);
    context.memory.free(live_group != nullptr ? live_group->team().get() : nullptr, block);
  });
}

void* ARMCI_Malloc_local(armci_size_t bytes) {
  return run_or_abort(__func__, [&]() -> void* {
    constexpr size_t kCacheLineBytes = 64;
    const size_t size = require_non_negative(bytes, "bytes");
    void* block = nullptr;
    return size > 0 && posix_memalign(&block, kCacheLineBytes, size) == 0 ? block : nullptr;
  });
}

int ARMCI_Free_local(void* block) {
  std::free(block);
  return 0;
}

void ARMCI_Access_begin(void* /*block*/) { std::atomic_thread_fence(std::memory_order_seq_cst); }

void ARMCI_Access_end(void* /*block*/) { std::atomic_thread_fence(std::memory_order_seq_cst); }

void ARMCI_Set_shm_limit(unsigned long /*bytes*/) {}
