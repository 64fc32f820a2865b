#include "test/fault_injection/injector.hpp"

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <tuple>

namespace fletch::test {
namespace {

/// Polling repeats a call any number of times, so only this many calls of each MPI function are counted.
constexpr int kMaxCountedCalls = 4;

struct Schedule {
  FailureKind kind = FailureKind::kAllocation;
  int remaining_calls = -1;
  int generation = 0;
  const char* failed_function = nullptr;
};
constinit Schedule schedule;
constinit thread_local bool is_injecting = false;

bool should_fail(FailureKind kind, const char* function) {
  if (!is_injecting || kind != schedule.kind || schedule.remaining_calls < 0) return false;
  if (schedule.remaining_calls-- != 0) return false;
  schedule.failed_function = function;
  return true;
}

struct MpiCallCounter {
  int generation = 0;
  int count = 0;

  bool should_fail_call(const char* function) {
    if (!is_injecting) return false;
    if (generation != schedule.generation) *this = {schedule.generation, 0};
    return ++count <= kMaxCountedCalls && should_fail(FailureKind::kMpi, function);
  }
};

void* allocate_or_throw(std::size_t size, std::size_t alignment) {
  void* memory = nullptr;
  if (should_fail(FailureKind::kAllocation, "operator new") ||
      posix_memalign(&memory, std::max(alignment, alignof(std::max_align_t)), size) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}

template <typename... Parameters>
std::tuple<Parameters...> get_parameters(int (*)(Parameters...));

}  // namespace

void schedule_failure(FailureKind kind, int index) { schedule = {kind, index, schedule.generation + 1, nullptr}; }
const char* get_failed_function() { return schedule.failed_function; }

InjectionScope::InjectionScope() { is_injecting = true; }
InjectionScope::~InjectionScope() { is_injecting = false; }

}  // namespace fletch::test

using fletch::test::allocate_or_throw;

// A sanitizer's runtime replaces the array forms too, so those are defined although they only forward.
void* operator new(std::size_t size) { return allocate_or_throw(size, 0); }
void* operator new[](std::size_t size) { return allocate_or_throw(size, 0); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate_or_throw(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept { std::free(memory); }

template <auto kFunction, std::size_t kIndex>
using Parameter = std::tuple_element_t<kIndex, decltype(fletch::test::get_parameters(kFunction))>;

// NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
#define PARAMETERS_1(f) Parameter<f, 0> a0
#define ARGUMENTS_1 a0
#define PARAMETERS_2(f) PARAMETERS_1(f), Parameter<f, 1> a1
#define ARGUMENTS_2 ARGUMENTS_1, a1
#define PARAMETERS_3(f) PARAMETERS_2(f), Parameter<f, 2> a2
#define ARGUMENTS_3 ARGUMENTS_2, a2
#define PARAMETERS_4(f) PARAMETERS_3(f), Parameter<f, 3> a3
#define ARGUMENTS_4 ARGUMENTS_3, a3
#define PARAMETERS_5(f) PARAMETERS_4(f), Parameter<f, 4> a4
#define ARGUMENTS_5 ARGUMENTS_4, a4
#define PARAMETERS_6(f) PARAMETERS_5(f), Parameter<f, 5> a5
#define ARGUMENTS_6 ARGUMENTS_5, a5
#define PARAMETERS_7(f) PARAMETERS_6(f), Parameter<f, 6> a6
#define ARGUMENTS_7 ARGUMENTS_6, a6
#define PARAMETERS_8(f) PARAMETERS_7(f), Parameter<f, 7> a7
#define ARGUMENTS_8 ARGUMENTS_7, a7
#define PARAMETERS_9(f) PARAMETERS_8(f), Parameter<f, 8> a8
#define ARGUMENTS_9 ARGUMENTS_8, a8
#define PARAMETERS_10(f) PARAMETERS_9(f), Parameter<f, 9> a9
#define ARGUMENTS_10 ARGUMENTS_9, a9
#define PARAMETERS_11(f) PARAMETERS_10(f), Parameter<f, 10> a10
#define ARGUMENTS_11 ARGUMENTS_10, a10
#define PARAMETERS_12(f) PARAMETERS_11(f), Parameter<f, 11> a11
#define ARGUMENTS_12 ARGUMENTS_11, a11

#define WRAP(name, count)                                                                \
  int name(PARAMETERS_##count(P##name)) {                                                \
    static fletch::test::MpiCallCounter counter;                                         \
    return counter.should_fail_call(#name) ? MPI_ERR_OTHER : P##name(ARGUMENTS_##count); \
  }

// Calls that create a communicator or window are missing: MPI fails those on all members or none.
WRAP(MPI_Accumulate, 9)
WRAP(MPI_Compare_and_swap, 7)
WRAP(MPI_Fetch_and_op, 7)
WRAP(MPI_Get, 8)
WRAP(MPI_Get_accumulate, 12)
WRAP(MPI_Put, 8)
WRAP(MPI_Rget, 9)
WRAP(MPI_Rput, 9)
WRAP(MPI_Win_attach, 3)
WRAP(MPI_Win_flush, 2)
WRAP(MPI_Win_flush_all, 1)
WRAP(MPI_Win_flush_local, 2)
WRAP(MPI_Win_flush_local_all, 1)
WRAP(MPI_Iallgather, 8)
WRAP(MPI_Iallgatherv, 9)
WRAP(MPI_Iallreduce, 7)
WRAP(MPI_Ialltoall, 8)
WRAP(MPI_Ialltoallv, 10)
WRAP(MPI_Ibarrier, 2)
WRAP(MPI_Ibcast, 6)
WRAP(MPI_Igather, 9)
WRAP(MPI_Ireduce, 8)
WRAP(MPI_Iscatter, 9)
WRAP(MPI_Improbe, 6)
WRAP(MPI_Imrecv, 5)
WRAP(MPI_Iprobe, 5)
WRAP(MPI_Irecv, 7)
WRAP(MPI_Isend, 7)
WRAP(MPI_Issend, 7)
WRAP(MPI_Mrecv, 5)
WRAP(MPI_Recv, 7)
WRAP(MPI_Send, 6)
WRAP(MPI_Start, 1)
WRAP(MPI_Request_get_status, 3)
WRAP(MPI_Test, 3)
WRAP(MPI_Testall, 4)
WRAP(MPI_Testsome, 5)
WRAP(MPI_Wait, 2)
WRAP(MPI_Comm_group, 2)
WRAP(MPI_Group_incl, 4)
WRAP(MPI_Group_translate_ranks, 5)
WRAP(MPI_Type_commit, 1)
WRAP(MPI_Type_contiguous, 3)
WRAP(MPI_Type_create_hindexed, 5)
WRAP(MPI_Type_create_hindexed_block, 5)
WRAP(MPI_Type_create_hvector, 5)
WRAP(MPI_Type_create_resized, 4)
WRAP(MPI_Type_create_struct, 5)
// NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
