#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "bench/support/job.hpp"

namespace fletch::bench {

/// Zeroed words on every rank, set up for MPI's fastest passive-target access: MPI's own memory, one long epoch, and
/// no ordering between accumulates. `count` fills whole pages, since MPICH 4.0 misplaces data otherwise.
class WordWindow {
 public:
  explicit WordWindow(std::size_t count) {
    MPI_Info hints = MPI_INFO_NULL;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "accumulate_ordering", "none");
    MPI_Info_set(hints, "same_size", "true");
    MPI_Info_set(hints, "same_disp_unit", "true");
    std::uint64_t* base = nullptr;
    check_status(MPI_Win_allocate(static_cast<MPI_Aint>(count * sizeof *base), sizeof *base, hints, MPI_COMM_WORLD,
                                  &base, &window_));
    MPI_Info_free(&hints);
    local_ = {base, count};
    std::ranges::fill(local_, 0);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
    synchronize();
  }
  WordWindow(const WordWindow&) = delete;
  WordWindow& operator=(const WordWindow&) = delete;
  ~WordWindow() {
    MPI_Win_unlock_all(window_);
    MPI_Win_free(&window_);
  }

  [[nodiscard]] MPI_Win get() const { return window_; }
  [[nodiscard]] std::span<std::uint64_t> local() const { return local_; }

 private:
  MPI_Win window_ = MPI_WIN_NULL;
  std::span<std::uint64_t> local_;
};

}  // namespace fletch::bench
