#pragma once

#include "test/integration/runtime/common.hpp"

namespace fletch::test {

/// The combinations of calls that start and complete a transfer.
enum class CompletionMode {
  kBlocking,
  kFlush,
  kFlushAll,
  kLocalThenRemote,
  kWait,
  kTest,
  kWaitAll,
  kTestAll,
  kFreedHandle
};

inline constexpr std::array kCompletionModes{
    CompletionMode::kBlocking,        CompletionMode::kFlush,   CompletionMode::kFlushAll,
    CompletionMode::kLocalThenRemote, CompletionMode::kWait,    CompletionMode::kTest,
    CompletionMode::kWaitAll,         CompletionMode::kTestAll, CompletionMode::kFreedHandle};

/// Returns after remote completion.
void put_and_complete(CompletionMode mode, dart_gptr_t to, const void* from, size_t count, dart_datatype_t source,
                      dart_datatype_t target);
/// Returns after completion. Uses the `_local` variant of each completion call that has one.
void get_and_complete(CompletionMode mode, void* to, dart_gptr_t from, size_t count, dart_datatype_t source,
                      dart_datatype_t target);

/// Calls `test` until it sets its flag or fails.
void poll_until_done(const std::function<dart_ret_t(int32_t*)>& test);

}  // namespace fletch::test
