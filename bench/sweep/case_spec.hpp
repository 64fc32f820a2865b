#pragma once

#include <dash/dart/if/dart_types.h>

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <vector>

#include "bench/support/job.hpp"

namespace fletch::bench {

enum class Call {
  // One-sided, from the team's first unit to its last, each completed before the next.
  kPut,
  kGet,
  kAccumulate,
  kFetchAndOp,
  kCompareAndSwap,
  // Collectives and messages. The root is the first unit.
  kBarrier,
  kBcast,
  kScatter,
  kGather,
  kAllgather,
  kAllgatherv,
  kAlltoall,
  kAllreduce,
  kReduce,
  kRing,
  kPingPong,
  // Fletch's own collectives.
  kAlltoallv,
  kGatherv,
  kScatterv,
  kScan,
  kExscan,
  kIbarrier,
  kIbcast,
  kIallreduce,
  // Collective creation and destruction of a resource.
  kTeamCreate,
  kTeamClone,
  kTeamSplit,
  kTeamFromGroup,
  kTeamFromComm,
  kTeamToComm,
  kAllocate,
  kRegister,
  kPoolCreate,
  kLockCreate,
  kRestart,
  // Acquiring and releasing a lock.
  kLockUncontended,
  kLockTry,
  kLockContended,
  // Local calls. Any object that a call creates is also destroyed.
  kLocalAllocate,
  kPoolAllocate,
  kGroupOfTeam,
  kGroupClone,
  kGroupEdit,
  kGroupMembers,
  kGroupUnion,
  kGroupIntersect,
  kGroupSplit,
  kTypeCreate,
  kOpCreate,
  kPointerAddress,
  kPointerFlags,
  kUnitLocality,
  kDomainFind,
  kDomainScope,
  kDomainClone,
  kDomainSelect,
};

/// How a one-sided call is completed, named after DART's function. The local forms are for gets.
enum class Completion {
  kBlocking,
  kSignal,  ///< A put that then sets a word, and a flush.
  kFlush,
  kFlushLocal,
  kFlushAll,
  kFlushLocalAll,
  kWait,
  kWaitLocal,
  kTest,
  kTestLocal,
  // These move the data in kPieceCount calls.
  kWaitall,
  kWaitallLocal,
  kTestall,
  kTestallLocal,
};
constexpr std::size_t kPieceCount = 16;

enum class Layout { kContiguous, kStrided, kIndexed };
enum class Memory { kCollective, kRegistered, kLocal };

/// Selects a user-defined sum operation.
constexpr dart_operation_t kCustomSum = DART_OP_LAST;

/// Calls `visit` with a zero of the C type.
template <typename Visit>
auto visit_type(dart_datatype_t type, Visit visit) {
  switch (type) {
    case DART_TYPE_SHORT:
      return visit(short{});
    case DART_TYPE_INT:
      return visit(0);
    case DART_TYPE_UINT:
      return visit(0U);
    case DART_TYPE_LONG:
      return visit(0L);
    case DART_TYPE_ULONG:
      return visit(0UL);
    case DART_TYPE_LONGLONG:
      return visit(0LL);
    case DART_TYPE_ULONGLONG:
      return visit(0ULL);
    case DART_TYPE_FLOAT:
      return visit(0.0F);
    case DART_TYPE_DOUBLE:
      return visit(0.0);
    case DART_TYPE_LONG_DOUBLE:
      return visit(0.0L);
    default:
      return visit(static_cast<unsigned char>(0));
  }
}

template <typename Value>
bool is_one_of(Value value, std::initializer_list<std::type_identity_t<Value>> choices) {
  return std::ranges::contains(choices, value);
}

inline void add_longs(const void* in, void* inout, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    static_cast<long*>(inout)[i] += static_cast<const long*>(in)[i];
  }
}

/// One case of the sweep, described independently of any library.
struct CaseSpec {
  Call call = Call::kBarrier;
  Completion completion = Completion::kBlocking;
  std::size_t count = 1;  ///< Elements for each unit.
  dart_datatype_t type = DART_TYPE_BYTE;
  dart_operation_t op = DART_OP_SUM;
  std::size_t misalignment = 0;         ///< In bytes, at the target.
  Layout layout = Layout::kContiguous;  ///< At the target.
  std::size_t block = 1;                ///< Elements in each block of the layout.
  Memory memory = Memory::kCollective;
  bool subteam = false;     ///< All units but the first, and at least two.
  std::size_t threads = 1;  ///< Each thread has its own slice of the buffers.

  [[nodiscard]] bool is_one_sided() const { return call <= Call::kCompareAndSwap; }
  [[nodiscard]] bool moves_data() const { return call < Call::kTeamCreate; }
  [[nodiscard]] bool is_put() const { return call == Call::kPut; }
  [[nodiscard]] bool is_get() const { return call == Call::kGet; }
  [[nodiscard]] bool takes_lock() const { return call >= Call::kLockUncontended && call <= Call::kLockContended; }
  [[nodiscard]] bool has_handles() const { return completion >= Completion::kWait; }
  [[nodiscard]] bool polls_handles() const {
    return completion == Completion::kTest || completion == Completion::kTestLocal ||
           completion >= Completion::kTestall;
  }
  [[nodiscard]] bool is_contiguous_collective() const {
    return layout == Layout::kContiguous && memory == Memory::kCollective;
  }
  [[nodiscard]] std::size_t get_piece_count() const { return completion >= Completion::kWaitall ? kPieceCount : 1; }

  [[nodiscard]] int get_first_unit() const { return subteam && get_unit_count() > 2 ? 1 : 0; }
  [[nodiscard]] int get_team_size() const { return get_unit_count() - get_first_unit(); }
  /// Negative for a unit outside the team.
  [[nodiscard]] int get_team_rank() const { return get_rank() - get_first_unit(); }

  [[nodiscard]] std::size_t get_element_bytes() const {
    return visit_type(type, [](auto zero) { return sizeof zero; });
  }
  [[nodiscard]] std::size_t bytes() const { return count * get_element_bytes(); }
  /// The size of one thread's slice of each buffer.
  [[nodiscard]] std::size_t get_slice_bytes() const {
    const std::size_t parts = is_one_sided() ? (layout == Layout::kContiguous ? 1 : 2) : get_team_size();
    return moves_data() ? (bytes() * parts + misalignment) / 128 * 128 + 256 : bytes();
  }
  [[nodiscard]] std::size_t get_buffer_bytes() const { return get_slice_bytes() * threads; }
  /// The byte offset of the signal word of Completion::kSignal in a thread's slice.
  [[nodiscard]] std::size_t get_signal_offset() const { return get_slice_bytes() - 64; }

  /// Maps element `index` to its index in the target's layout.
  [[nodiscard]] std::size_t get_target_index(std::size_t index) const {
    const std::size_t number = index / block;
    const std::size_t shift = layout == Layout::kIndexed && number % 3 == 1 ? block : 0;
    return layout == Layout::kContiguous ? index : index + number * block + shift;
  }
  template <typename Integer>
  [[nodiscard]] std::vector<Integer> get_block_starts() const {
    std::vector<Integer> starts(count / block);
    for (std::size_t number = 0; number < starts.size(); ++number) {
      starts[number] = static_cast<Integer>(get_target_index(number * block));
    }
    return starts;
  }
  /// The displacements of a collective whose units all have `count` elements.
  template <typename Integer>
  [[nodiscard]] std::vector<Integer> get_displacements() const {
    std::vector<Integer> starts(get_team_size());
    std::ranges::generate(starts, [this, unit = 0]() mutable { return Integer(count * unit++); });
    return starts;
  }
};

/// Such as "put_blocking/strided8/8192". The last part is the size in bytes.
std::string get_case_name(const CaseSpec& spec);

struct NamedCase {
  std::string name;
  CaseSpec spec;
};

/// Returns the cases for this job's thread level and oversubscription.
std::vector<NamedCase> make_catalog();

}  // namespace fletch::bench
