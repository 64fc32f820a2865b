#pragma once

#include <string_view>
#include <vector>

#include "dart-base/src/group/unit_set.hpp"

namespace fletch::inspect {

/// The range of a global pointer's unit id.
inline constexpr int kMaxRanks = 1 << 23;

/// Parses the format of `UnitSet::to_string`, in any order: "0-3,8,10-20:2". Throws on invalid input.
UnitSet parse_rank_list(std::string_view text);

/// The set of `ranks`, which may repeat and come in any order.
UnitSet make_unit_set(std::vector<int> ranks);

}  // namespace fletch::inspect
