#pragma once

#include <optional>

#include "bench/sweep/backend.hpp"

namespace fletch::bench {

/// Returns a case's lower bound on one node: a copy, an atomic, an exchange, or an exchange and a copy.
std::optional<Variant> make_hardware_baseline(const CaseSpec& spec, const Buffers& buffers);

}  // namespace fletch::bench
