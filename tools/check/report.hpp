#pragma once

#include <cstdint>
#include <string>

#include "tools/check/results.hpp"

namespace fletch::tool {

/// "1.5 GiB", or "unlimited".
std::string format_byte_limit(std::int64_t bytes);

void print_check_results(const CheckResults& results);
void print_check_results_as_json(const CheckResults& results);

}  // namespace fletch::tool
