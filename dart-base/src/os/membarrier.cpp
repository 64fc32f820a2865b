#include "dart-base/src/os/membarrier.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace fletch {
namespace {

bool call_membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

bool register_membarrier() { return call_membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED); }

void run_global_membarrier() {
  while (!call_membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED)) {
    if (errno == ENOMEM) continue;
    std::perror("fletch: membarrier was available in dart_init but now fails, so atomics would be wrong");
    std::abort();
  }
}

}  // namespace fletch
