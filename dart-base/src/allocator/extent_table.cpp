#include "dart-base/src/allocator/extent_table.hpp"

namespace fletch {

ExtentTable::ExtentTable(std::span<const Extent> extents) : common_(extents.front()) {
  const auto is_run_end = [&](std::size_t rank) {
    return rank + 1 == extents.size() || extents[rank] != extents[rank + 1];
  };
  std::size_t run_count = 0;
  for (std::size_t rank = 0; rank < extents.size(); ++rank) run_count += is_run_end(rank) ? 1 : 0;
  if (run_count == 1) return;
  if (run_count * (sizeof(Extent) + sizeof(int)) >= extents.size_bytes()) {
    extents_.assign(extents.begin(), extents.end());
    return;
  }
  extents_.reserve(run_count);
  run_ends_.reserve(run_count);
  for (std::size_t rank = 0; rank < extents.size(); ++rank) {
    if (!is_run_end(rank)) continue;
    extents_.push_back(extents[rank]);
    run_ends_.push_back(static_cast<int>(rank) + 1);
  }
}

}  // namespace fletch
