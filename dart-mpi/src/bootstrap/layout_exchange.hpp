#pragma once

#include <cstddef>
#include <vector>

#include "dart-mpi/src/bootstrap/job.hpp"

namespace fletch {

/// Collective. Each node's leader loads its hwloc topology once, and unit 0 gets the serialized JobLayout.
std::vector<std::byte> gather_layout_image(Job& job);

}  // namespace fletch
