// Jacobi iteration on a 2D grid. Each unit has a strip of rows, and puts its edge rows into its neighbors' halos.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "common.hpp"

namespace examples {

/// Two copies of `rows` rows, each between two halo rows. Step s reads copy s % 2 and writes the other.
struct Strip {
  std::size_t rows;
  std::size_t width;

  [[nodiscard]] std::size_t get_cell_count() const { return 2 * (rows + 2) * width; }
  /// The index of the first cell of `row`. The halos are rows 0 and `rows + 1`.
  [[nodiscard]] std::size_t get_row_offset(std::size_t step, std::size_t row) const {
    return (step % 2 * (rows + 2) + row) * width;
  }

  /// Gives both copies random values that depend on the position in the whole grid. Its border never changes.
  void fill(std::span<double> grid, int rank, int seed) const {
    for (std::size_t i = 0; i < get_cell_count() / 2; ++i) {
      grid[i] = grid[get_row_offset(1, 0) + i] =
          static_cast<double>(get_random_value(seed, rank * rows * width + i) % 1000);
    }
  }

  /// Computes rows `first` to `last`.
  void relax(std::span<double> grid, std::size_t step, std::size_t first, std::size_t last) const {
    for (std::size_t row = first; row <= last; ++row) {
      const double* above = &grid[get_row_offset(step, row - 1)];
      const double* center = above + width;
      const double* below = center + width;
      double* __restrict next = &grid[get_row_offset(step + 1, row)];
      for (std::size_t x = 1; x + 1 < width; ++x) {
        next[x] = 0.25 * (above[x] + below[x] + center[x - 1] + center[x + 1]);
      }
    }
  }

  /// Whether `grid` has the same bits as the caller's rows of a serial run.
  [[nodiscard]] bool matches_serial(std::span<const double> grid, int rank, int unit_count, int seed,
                                    std::size_t steps) const {
    const Strip whole{rows * unit_count, width};
    std::vector<double> serial(whole.get_cell_count());
    whole.fill(serial, 0, seed);
    for (std::size_t step = 0; step < steps; ++step) {
      whole.relax(serial, step, 1, whole.rows);
    }
    return std::equal(&grid[get_row_offset(steps, 1)], &grid[get_row_offset(steps, rows + 1)],
                      &serial[whole.get_row_offset(steps, rank * rows + 1)]);
  }
};

class Stencil {
 public:
  Stencil(dartx::TeamView team, Strip strip)
      : team_(team), strip_(strip), grid_(team, strip.get_cell_count()), signals_(team, kFromBelow + 1) {}

  [[nodiscard]] std::span<double> grid() const { return grid_.local(); }

  /// Collective. All strips are filled before any unit starts.
  void run(std::size_t steps) {
    const int rank = team_.rank();
    const bool has_above = rank > 0;
    const bool has_below = rank + 1 < team_.size();
    for (std::size_t step = 0; step < steps; ++step) {
      ++sequence_number_;
      // An edge row is sent only after its halo was read, so the signal also permits the next put to that halo.
      strip_.relax(grid(), step, 1, 1);
      strip_.relax(grid(), step, strip_.rows, strip_.rows);
      if (has_above) {
        send_edge_row(strip_.get_row_offset(step + 1, 1), rank - 1, strip_.get_row_offset(step + 1, strip_.rows + 1),
                      kFromBelow);
      }
      if (has_below) {
        send_edge_row(strip_.get_row_offset(step + 1, strip_.rows), rank + 1, strip_.get_row_offset(step + 1, 0),
                      kFromAbove);
      }
      strip_.relax(grid(), step, 2, strip_.rows - 1);
      if (has_above) {
        dartx::wait_until(signals_.at(rank, kFromAbove), DARTX_CMP_GE, sequence_number_);
      }
      if (has_below) {
        dartx::wait_until(signals_.at(rank, kFromBelow), DARTX_CMP_GE, sequence_number_);
      }
    }
  }

 private:
  // A cache line apart, since different units write them.
  static constexpr std::size_t kFromAbove = 0;
  static constexpr std::size_t kFromBelow = 8;

  void send_edge_row(std::size_t edge, int neighbor, std::size_t halo, std::size_t signal) const {
    const dartx::GlobalSpan target(grid_.at(neighbor, halo), strip_.width);
    target.put_signal(grid().subspan(edge, strip_.width), signals_.at(neighbor, signal), sequence_number_);
  }

  dartx::TeamView team_;
  Strip strip_;
  dartx::Allocation<double> grid_;
  dartx::Allocation<std::uint64_t> signals_;
  std::uint64_t sequence_number_ = 0;
};

}  // namespace examples
