#pragma once

#include <cstdint>

// Replaces `operator new` and MPI's functions, so that a chosen call of the runtime fails.
namespace fletch::test {

enum class FailureKind : std::uint8_t { kAllocation, kMpi };

/// Selects the call of `kind` at `index`, counted over the following InjectionScopes. A negative `index` selects none.
void schedule_failure(FailureKind kind, int index);
/// The name of the function that has failed since `schedule_failure`, or null.
const char* get_failed_function();

/// While one exists, this thread's calls are counted and may fail.
class InjectionScope {
 public:
  InjectionScope();
  InjectionScope(const InjectionScope&) = delete;
  InjectionScope& operator=(const InjectionScope&) = delete;
  ~InjectionScope();
};

}  // namespace fletch::test

/// Evaluates a DART call with injection enabled.
#define INJECT(...) (::fletch::test::InjectionScope(), (__VA_ARGS__))
