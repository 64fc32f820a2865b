#pragma once

#include <new>

namespace fletch {

// Failures of one unit that other units cannot be told about. Returning an error code would leave those waiting.

/// Call in a `catch` block. Prints the exception as the failure of the current call, and ends the job.
[[noreturn, gnu::cold]] void abort_on_current_exception() noexcept;

/// Maps the memory reserve, unless it is mapped or does not fit. It takes address space and commit charge, whose limits
/// are what makes `malloc` fail, but no pages.
void map_memory_reserve() noexcept;
/// Unmaps it, if it is mapped.
void unmap_memory_reserve() noexcept;

/// Returns `step()`, which other units rely on. After std::bad_alloc, by which `step` must have had no effect, it runs
/// once more with the memory reserve released. Any other failure ends the job.
template <typename Step>
decltype(auto) run_or_abort(Step step) noexcept {
  try {
    try {
      return step();
    } catch (const std::bad_alloc&) {
      struct ReleasedReserve {
        ReleasedReserve() { unmap_memory_reserve(); }
        ~ReleasedReserve() { map_memory_reserve(); }
      } const released_reserve;
      return step();
    }
  } catch (...) {
    abort_on_current_exception();
  }
}

}  // namespace fletch
