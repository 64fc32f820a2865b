#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <span>
#include <utility>

#include "dart-base/src/allocator/extent_table.hpp"
#include "dart-base/src/group/rank_map.hpp"
#include "dart-mpi/src/mpi/handles.hpp"

namespace fletch {

/// A window from MPI_Win_create over a range of one heap on each member, in a passive-target epoch. Its members have
/// exchanged memory keys, so contiguous puts and gets are RDMA; most MPIs send messages for a dynamic window.
class StaticWindow {
 public:
  struct Layout {
    RankMap order;
    std::size_t heap_start = 0;  // The heap's offset in a unit's area.
    ExtentTable extents;         // Heap offsets, by rank.
  };

  explicit StaticWindow(Layout layout) : layout_(std::move(layout)) {}
  StaticWindow(const StaticWindow&) = delete;
  StaticWindow& operator=(const StaticWindow&) = delete;
  /// Collective if the window is open.
  ~StaticWindow();

  /// Collective over `comm`, whose ranks are those of the layout. `memory` is this unit's extent.
  [[nodiscard]] std::expected<void, MpiError> open(MPI_Comm comm, std::span<std::byte> memory);
  /// Gives up the handle without a collective call, for a window that some member could not open.
  void abandon() { handle_.disown(); }

  [[nodiscard]] MPI_Win get_handle() const { return handle_.get(); }
  /// -1 for a unit that is not a member.
  [[nodiscard]] int get_rank(int unit) const { return layout_.order.rank_of(unit); }
  [[nodiscard]] Extent get_extent(int rank) const { return layout_.extents.at(rank); }
  [[nodiscard]] bool is_symmetric() const { return layout_.extents.is_symmetric(); }
  /// The offset, in the area of `rank`, of displacement 0.
  [[nodiscard]] std::uint64_t get_area_offset(int rank) const { return layout_.heap_start + get_extent(rank).start; }

 private:
  Layout layout_;
  Win handle_;
};

}  // namespace fletch
