#pragma once

#include <armci.h>

#include <exception>
#include <type_traits>

#include "dart-armci/src/context.hpp"

/// Lets a tool define `name` itself, and also exports the library's definition as `alias_name`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FLETCH_PROFILED(name, alias_name)       \
  extern "C" [[gnu::weak]] decltype(name) name; \
  extern "C" [[gnu::alias(#name)]] decltype(name) alias_name
// NOLINTEND(bugprone-macro-parentheses)

namespace fletch::armci {

/// The caller's rank in the world group, or in MPI_COMM_WORLD before ARMCI_Init; -1 if MPI is not running.
int get_own_rank() noexcept;

/// Prints "`call` on process RANK: `message`" and aborts the job with `code`.
[[noreturn, gnu::cold]] void abort_job(const char* call, const char* message, int code = 1) noexcept;

/// Runs `body`, and aborts the job if it throws.
template <typename Body>
auto run_or_abort(const char* call, Body body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    abort_job(call, error.what());
  }
}

/// Runs `body(context)` likewise. Returns its result, or ARMCI's 0 for success if it has none.
template <typename Body>
auto run_with_context(const char* call, Body body) noexcept {
  return run_or_abort(call, [&] {
    if (current_context == nullptr) fail("ARMCI is not initialized");
    if constexpr (std::is_void_v<decltype(body(*current_context))>) {
      body(*current_context);
      return 0;
    } else {
      return body(*current_context);
    }
  });
}

}  // namespace fletch::armci
