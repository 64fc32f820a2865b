#pragma once

#include "test/integration/runtime/common.hpp"

namespace fletch::test {

/// Checks the size, rank translation, group and id of `team`. `members` are the expected global ids in rank order.
void expect_team(dart_team_t team, const Ranks& members);

}  // namespace fletch::test
