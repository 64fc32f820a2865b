#pragma once

#include <dash/dart/if/dart_types.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "dart-base/src/datatype/datatype.hpp"
#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {

enum class Collective : std::uint8_t {
  kBarrier,
  kBcast,
  kScatter,
  kScatterv,
  kGather,
  kGatherv,
  kAllgather,
  kAllgatherv,
  kAlltoall,
  kAlltoallv,
  kAllreduce,
  kReduce,
  kScan,
  kExscan,
  kIbarrier,
  kIbcast,
  kIallreduce,
  kTeamCreate,
  kTeamClone,
  kTeamSplit,
  kTeamSplitStrided,
  kTeamSplitGrid,
  kTeamSplitLocality,
  kTeamFromGroup,
  kTeamFromComm,
  kTeamToComm,
  kTeamDestroy,
  kAllocate,
  kFree,
  kRegister,
  kAllocatorNew,
  kAllocatorDestroy,
  kLockInit,
  kLockDestroy,
  kRpcCreate,
  kRpcBarrier,
  kRpcDestroy,
  kExit,
};

const char* get_collective_name(Collective call);

/// The arguments that must be equal on all members of a collective. It is sent with the data of the first exchange.
struct CollectiveDescriptor {
  static constexpr std::uint8_t kUnused = 0xff;
  static constexpr std::uint64_t kNoCount = ~std::uint64_t{0};

  std::uint64_t count = kNoCount;  // In bytes for a call with a type; otherwise a digest of its arguments.
  std::int32_t root = -1;
  Collective call = Collective::kBarrier;
  std::uint8_t type = kUnused;  // Handles of custom types and operations differ between units, so those are all 0.
  std::uint8_t op = kUnused;
  std::uint8_t status = DART_OK;  // If not DART_OK, the unit joins only to propagate this error.

  CollectiveDescriptor() = default;
  explicit CollectiveDescriptor(Collective collective, std::uint64_t digest = kNoCount)
      : count(digest), call(collective) {}
  CollectiveDescriptor(Collective collective, std::uint64_t bytes, dart_datatype_t datatype, int root_rank)
      : count(bytes), root(root_rank), call(collective), type(is_basic(datatype) ? datatype : 0) {}

  static CollectiveDescriptor make_error_descriptor(Collective collective, dart_ret_t code);

  [[nodiscard]] std::uint64_t compute_hash(std::uint64_t seed) const {
    const auto words = std::bit_cast<std::array<std::uint64_t, 2>>(*this);
    return mix_hash(mix_hash(seed, words[0]), words[1]);
  }

  bool operator==(const CollectiveDescriptor& other) const {
    return std::memcmp(this, &other, sizeof(CollectiveDescriptor)) == 0;
  }
};
static_assert(sizeof(CollectiveDescriptor) == 16, "compared as bytes, so it must have no padding");

/// The result of comparing the descriptors of some members: two equal ones, or a pair that differs.
struct ArgumentCheckResult {
  CollectiveDescriptor first;
  CollectiveDescriptor second;
  std::int32_t first_unit = 0;
  std::int32_t second_unit = 0;

  ArgumentCheckResult() = default;
  ArgumentCheckResult(const CollectiveDescriptor& descriptor, int unit)
      : first(descriptor), second(descriptor), first_unit(unit), second_unit(unit) {}

  /// Merges two results in the order of their units, so that both sides report a mismatch alike.
  static ArgumentCheckResult from_pair(ArgumentCheckResult left, ArgumentCheckResult right);

  [[nodiscard]] bool is_consistent() const { return first == second && first.status == DART_OK; }
  /// Merges the result `upper` of members with higher ranks.
  void merge(const ArgumentCheckResult& upper);
  /// Throws the propagated error or the argument mismatch. Requires `!is_consistent()`.
  [[noreturn]] void raise(int team) const;
};

}  // namespace fletch
