#include "dart-base/src/shm/collective_descriptor.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <string>
#include <utility>

#include "dart-base/src/datatype/operation.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

/// Encodes DART_ERR_OTHER, the one error code that does not fit in a byte.
constexpr std::uint8_t kOtherStatus = 0xfe;

std::string describe_call(const CollectiveDescriptor& descriptor, int unit) {
  std::string text = std::format("unit {} called {}", unit, get_collective_name(descriptor.call));
  if (descriptor.type == CollectiveDescriptor::kUnused) return text;
  text += " with ";
  if (descriptor.count != CollectiveDescriptor::kNoCount) {
    text += is_basic(descriptor.type) ? std::format("count {} of ", descriptor.count / kBasicSizes[descriptor.type])
                                      : std::format("{} bytes of ", descriptor.count);
  }
  text += get_type_name(descriptor.type);
  if (descriptor.op != CollectiveDescriptor::kUnused) text += std::format(", {}", get_operation_name(descriptor.op));
  if (descriptor.root >= 0) text += std::format(", root {}", descriptor.root);
  return text;
}

[[noreturn]] void throw_propagated_error(const CollectiveDescriptor& descriptor, int unit, int team) {
  const auto code = descriptor.status == kOtherStatus ? DART_ERR_OTHER : static_cast<dart_ret_t>(descriptor.status);
  const char* cause = code == DART_ERR_NOMEM   ? "is out of memory"
                      : code == DART_ERR_INVAL ? "passed a bad argument"
                                               : "failed";
  fail(code, "unit {} {} in {} on team {}", unit, cause, get_collective_name(descriptor.call), team);
}

}  // namespace

const char* get_collective_name(Collective call) {
  static constexpr std::array kNames = {"dart_barrier",
                                        "dart_bcast",
                                        "dart_scatter",
                                        "dartx_scatterv",
                                        "dart_gather",
                                        "dartx_gatherv",
                                        "dart_allgather",
                                        "dart_allgatherv",
                                        "dart_alltoall",
                                        "dartx_alltoallv",
                                        "dart_allreduce",
                                        "dart_reduce",
                                        "dartx_scan",
                                        "dartx_exscan",
                                        "dartx_ibarrier",
                                        "dartx_ibcast",
                                        "dartx_iallreduce",
                                        "dart_team_create",
                                        "dart_team_clone",
                                        "dartx_team_split",
                                        "dartx_team_split_strided",
                                        "dartx_team_split_grid",
                                        "dartx_team_split_locality",
                                        "dartx_team_create_from_group",
                                        "dartx_team_from_comm",
                                        "dartx_team_to_comm",
                                        "dart_team_destroy",
                                        "dart_team_memalloc_aligned",
                                        "dart_team_memfree",
                                        "dart_team_memregister",
                                        "dart_allocator_new",
                                        "dart_allocator_destroy",
                                        "dart_team_lock_init",
                                        "dart_team_lock_destroy",
                                        "dartx_rpc_create",
                                        "dartx_rpc_barrier",
                                        "dartx_rpc_destroy",
                                        "dart_exit"};
  static_assert(kNames.size() == std::to_underlying(Collective::kExit) + 1);
  return kNames.at(std::to_underlying(call));
}

CollectiveDescriptor CollectiveDescriptor::make_error_descriptor(Collective collective, dart_ret_t code) {
  CollectiveDescriptor descriptor(collective);
  descriptor.status = std::min<int>(code, kOtherStatus);
  return descriptor;
}

void ArgumentCheckResult::merge(const ArgumentCheckResult& upper) {
  if (!is_consistent()) return;
  if (!upper.is_consistent()) {
    *this = upper;
  } else if (!(first == upper.first)) {
    second = upper.first;
    second_unit = upper.first_unit;
  }
}

ArgumentCheckResult ArgumentCheckResult::from_pair(ArgumentCheckResult left, ArgumentCheckResult right) {
  if (right.first_unit < left.first_unit) std::swap(left, right);
  left.merge(right);
  return left;
}

void ArgumentCheckResult::raise(int team) const {
  FLETCH_ASSERT(!is_consistent());
  if (first.status != DART_OK) throw_propagated_error(first, first_unit, team);
  const bool has_same_description = first.call == second.call && first.type == CollectiveDescriptor::kUnused;
  fail(DART_ERR_INVAL, "the members of team {} disagree: {}, but {}{}", team, describe_call(first, first_unit),
       describe_call(second, second_unit), has_same_description ? " with other arguments" : "");
}

}  // namespace fletch
