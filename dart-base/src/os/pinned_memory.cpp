#include "dart-base/src/os/pinned_memory.hpp"

#include <glob.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <fstream>
#include <string>

#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {
namespace {

std::size_t get_pinned_bytes() {
  std::ifstream status("/proc/self/status");
  std::size_t pinned_kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmPin:" && status >> pinned_kib) break;
  }
  return pinned_kib * kKiB;
}

}  // namespace

bool has_rdma_device() {
  glob_t matches{};
  const bool is_found = glob("/dev/{infiniband/uverbs,cxi,hfi1,kgni,bxi/bxi}*", GLOB_BRACE, nullptr, &matches) == 0;
  globfree(&matches);
  return is_found;
}

std::size_t get_locked_memory_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  return limit.rlim_cur;
}

bool can_pin_bytes(std::size_t bytes) {
  if (get_locked_memory_limit() == RLIM_INFINITY) return true;
  const std::size_t total_bytes = get_pinned_bytes() + bytes;
  if (total_bytes <= get_locked_memory_limit()) return true;
  // CAP_IPC_LOCK lifts the limit, but not within a user namespace. mlock2 applies the same rule, and touches no page.
  void* range = mmap(nullptr, total_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range == MAP_FAILED) return false;
  const bool is_allowed = mlock2(range, total_bytes, MLOCK_ONFAULT) == 0;
  munmap(range, total_bytes);
  return is_allowed;
}

}  // namespace fletch
