#pragma once

namespace fletch {

/// Registers the process for expedited global barriers. Returns false if the kernel does not support or permit them.
/// It interrupts no other process, and a repeated call returns at once.
bool register_membarrier();

/// Runs a memory barrier on every core that executes a registered process. Aborts on failure, because the callers'
/// atomics would be wrong without it.
void run_global_membarrier();

}  // namespace fletch
