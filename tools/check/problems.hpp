#pragma once

#include <vector>

#include "dart-base/src/config/settings.hpp"
#include "tools/check/results.hpp"

namespace fletch::tool {

/// Requires `results.environment`.
std::vector<Problem> find_problems(const CheckResults& results, const Settings& settings);

}  // namespace fletch::tool
