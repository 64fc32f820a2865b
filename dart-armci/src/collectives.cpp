#include "dart-armci/src/collectives.hpp"

#include <armci.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <vector>

namespace fletch::armci {
namespace {

struct Reduction {
  std::string_view name;
  dart_operation_t op;
  bool integers_only = false;
  bool uses_absolute_values = false;
};

// Fortran callers pad `op` with spaces, so names match by prefix: "&&" must precede "&".
constexpr std::array<Reduction, 15> kReductions{{{"+", DART_OP_SUM},
                                                 {"*", DART_OP_PROD},
                                                 {"max", DART_OP_MAX},
                                                 {"min", DART_OP_MIN},
                                                 {"absmax", DART_OP_MAX, false, true},
                                                 {"absmin", DART_OP_MIN, false, true},
                                                 {"&&", DART_OP_LAND, true},
                                                 {"land", DART_OP_LAND, true},
                                                 {"||", DART_OP_LOR, true},
                                                 {"lor", DART_OP_LOR, true},
                                                 {"&", DART_OP_BAND, true},
                                                 {"band", DART_OP_BAND, true},
                                                 {"|", DART_OP_BOR, true},
                                                 {"bor", DART_OP_BOR, true},
                                                 {"or", DART_OP_BOR, true}}};

const Reduction& parse_reduction(const char* name) {
  require_pointer(name, "op");
  for (const Reduction& reduction : kReductions) {
    if (std::strncmp(name, reduction.name.data(), reduction.name.size()) == 0) return reduction;
  }
  fail("unknown reduction op=\"{}\"", name);
}

/// Calls `visit` with a zero of the C type, and with its DART type.
template <typename Visit>
void dispatch_type(int type, Visit visit) {
  switch (type) {
    case ARMCI_INT:
      return visit(0, DART_TYPE_INT);
    case ARMCI_LONG:
      return visit(0L, DART_TYPE_LONG);
    case ARMCI_LONG_LONG:
      return visit(0LL, DART_TYPE_LONGLONG);
    case ARMCI_FLOAT:
      return visit(0.0F, DART_TYPE_FLOAT);
    case ARMCI_DOUBLE:
      return visit(0.0, DART_TYPE_DOUBLE);
    default:
      fail("type={} is not an armci_type_e value", type);
  }
}

template <typename T>
void reduce_in_place(const Team& team, T* values, size_t count, dart_datatype_t type, const Reduction& reduction) {
  if (reduction.uses_absolute_values) std::transform(values, values + count, values, [](T x) { return std::abs(x); });
  check_result(dart_allreduce(values, values, count, type, reduction.op, team.id()));
}

template <typename T>
struct Candidate {
  T key;
  bool contributes;
};

/// The lowest rank with the maximum or minimum key, or -1 if no rank contributes.
template <typename T>
int find_best_rank(const std::vector<Candidate<T>>& candidates, bool select_max) {
  int best = -1;
  for (int rank = 0; rank < std::ssize(candidates); ++rank) {
    if (!candidates[rank].contributes) continue;
    const T key = candidates[rank].key;
    if (best < 0 || (select_max ? key > candidates[best].key : key < candidates[best].key)) best = rank;
  }
  return best;
}

}  // namespace

void broadcast(const Team* team, void* buffer, int bytes, int root_proc) {
  if (require_non_negative(bytes, "bytes") > 0) require_pointer(buffer, "buffer");
  if (team != nullptr)
    check_result(dart_bcast(buffer, bytes, DART_TYPE_BYTE, team->to_team_rank(root_proc, "root"), team->id()));
}

void allreduce(const Team* team, void* values, int count, const char* op, int type) {
  const Reduction& reduction = parse_reduction(op);
  if (require_non_negative(count, "count") > 0) require_pointer(values, "values");
  dispatch_type(type, [&](auto zero, dart_datatype_t dart_type) {
    using T = decltype(zero);
    if (reduction.integers_only && !std::is_integral_v<T>)
      fail("op=\"{}\" requires an integer type, but type={}", reduction.name, type);
    if (team != nullptr) reduce_in_place(*team, static_cast<T*>(values), count, dart_type, reduction);
  });
}

void select_record(const Team* team, void* record, int bytes, const char* op, int type, bool contribute) {
  const Reduction& reduction = parse_reduction(op);
  if (reduction.name != "min" && reduction.name != "max") fail(R"(op="{}" is neither "min" nor "max")", reduction.name);
  dispatch_type(type, [&](auto zero, dart_datatype_t /*dart_type*/) {
    if (bytes < static_cast<int>(sizeof zero))
      fail("record size bytes={} is less than the key size {}", bytes, sizeof zero);
    require_pointer(record, "record");
    if (team == nullptr) return;
    Candidate<decltype(zero)> local_candidate{zero, contribute};
    if (contribute) std::memcpy(&local_candidate.key, record, sizeof zero);
    const int best = find_best_rank(team->allgather(local_candidate), reduction.op == DART_OP_MAX);
    if (best >= 0) check_result(dart_bcast(record, bytes, DART_TYPE_BYTE, best, team->id()));
  });
}

}  // namespace fletch::armci
