#include "test/integration/runtime/completion_modes.hpp"

#include <thread>

namespace fletch::test {
namespace {

bool uses_handle(CompletionMode mode) { return mode >= CompletionMode::kWait; }

void complete_transfer(CompletionMode mode, dart_gptr_t gptr, dart_handle_t handle, bool local) {
  switch (mode) {
    case CompletionMode::kBlocking:
      break;
    case CompletionMode::kFreedHandle:
      EXPECT_OK(dart_handle_free(&handle));
      [[fallthrough]];
    case CompletionMode::kFlush:
      EXPECT_OK((local ? dart_flush_local : dart_flush)(gptr));
      break;
    case CompletionMode::kFlushAll:
      EXPECT_OK((local ? dart_flush_local_all : dart_flush_all)(make_gptr_at(gptr, -1)));
      break;
    case CompletionMode::kLocalThenRemote:
      EXPECT_OK(dart_flush_local(gptr));
      EXPECT_OK(dart_flush(gptr));
      break;
    case CompletionMode::kWait:
      EXPECT_OK((local ? dart_wait_local : dart_wait)(&handle));
      break;
    case CompletionMode::kWaitAll:
      EXPECT_OK((local ? dart_waitall_local : dart_waitall)(&handle, 1));
      break;
    case CompletionMode::kTest:
      poll_until_done([&](int32_t* done) { return (local ? dart_test_local : dart_test)(&handle, done); });
      break;
    case CompletionMode::kTestAll:
      poll_until_done([&](int32_t* done) { return (local ? dart_testall_local : dart_testall)(&handle, 1, done); });
      break;
  }
  EXPECT_EQ(handle, DART_HANDLE_NULL);
}

}  // namespace

void poll_until_done(const std::function<dart_ret_t(int32_t*)>& test) {
  for (int32_t done = 0; EXPECT_OK(test(&done)) && done == 0;) {
    std::this_thread::yield();
  }
}

void put_and_complete(CompletionMode mode, dart_gptr_t to, const void* from, size_t count, dart_datatype_t source,
                      dart_datatype_t target) {
  dart_handle_t handle = DART_HANDLE_NULL;
  if (uses_handle(mode)) {
    EXPECT_OK(dart_put_handle(to, from, count, source, target, &handle));
  } else {
    EXPECT_OK((mode == CompletionMode::kBlocking ? dart_put_blocking : dart_put)(to, from, count, source, target));
  }
  complete_transfer(mode, to, handle, false);
}

void get_and_complete(CompletionMode mode, void* to, dart_gptr_t from, size_t count, dart_datatype_t source,
                      dart_datatype_t target) {
  dart_handle_t handle = DART_HANDLE_NULL;
  if (uses_handle(mode)) {
    EXPECT_OK(dart_get_handle(to, from, count, source, target, &handle));
  } else {
    EXPECT_OK((mode == CompletionMode::kBlocking ? dart_get_blocking : dart_get)(to, from, count, source, target));
  }
  complete_transfer(mode, from, handle, true);
}

}  // namespace fletch::test
