// Temporary arrays: a loop that allocates, fills and frees, beside the same loop with calloc.

#include <cstdlib>
#include <cstring>
#include <format>

#include "bench/runtime/cases.hpp"

namespace fletch::bench {
namespace {

constexpr double kMaxRatioToCalloc = 2;

void fill_temporary(void* address, std::size_t bytes, std::size_t round, bool is_zeroed) {
  auto* data = static_cast<unsigned char*>(address);
  require(data != nullptr, "temporary array: the allocation returned no memory");
  require(!is_zeroed || (data[0] | data[bytes / 2] | data[bytes - 1]) == 0, "temporary array: new memory is not zero");
  do_not_optimize(std::memset(data, static_cast<int>(round % 255 + 1), bytes));
}

void fill_own_part(dart_gptr_t memory, std::size_t bytes, std::size_t round, bool is_zeroed) {
  void* address = nullptr;
  memory.unitid = get_rank();
  check_status(dart_gptr_getaddr(memory, &address));
  fill_temporary(address, bytes, round, is_zeroed);
}

void compare_temporary_array(Trial& trial, std::size_t bytes, bool is_collective) {
  auto with_dart = [=](std::size_t round) {
    dart_gptr_t memory;
    check_status(is_collective ? dart_team_memalloc_aligned(DART_TEAM_ALL, bytes, DART_TYPE_BYTE, &memory)
                               : dart_memalloc(bytes, DART_TYPE_BYTE, &memory));
    fill_own_part(memory, bytes, round, is_collective);
    check_status(is_collective ? dart_team_memfree(memory) : dart_memfree(memory));
  };
  auto with_calloc = [=](std::size_t round) {
    void* memory = std::calloc(bytes, 1);
    do_not_optimize(memory);
    fill_temporary(memory, bytes, round, true);
    if (is_collective) check_status(dart_barrier(DART_TEAM_ALL));
    std::free(memory);
  };
  const char* name = is_collective ? "calloc + barrier" : "calloc";
  trial.compare({.run = repeat(with_dart)}, {{.name = name, .run = repeat(with_calloc), .target = kMaxRatioToCalloc}});
}

}  // namespace

void add_allocation_cases() {
  for (const bool is_collective : {true, false}) {
    for (const std::size_t kib : {4, 128, 1025, 16384, 65536}) {
      register_case(std::format("memory/temporary_{}_{}KiB", is_collective ? "collective" : "local", kib),
                    [=](Trial& trial) { compare_temporary_array(trial, kib * 1024, is_collective); });
    }
  }
}

}  // namespace fletch::bench
