#include "examples/stencil.hpp"

#include "bench/examples/cases.hpp"
#include "bench/support/harness.hpp"

namespace fletch::bench {
namespace {

/// Overlaps the exchange with the inner rows, as the example does.
void relax_with_mpi(const examples::Strip& strip, std::span<double> grid, std::size_t steps) {
  const int above = get_rank() > 0 ? get_rank() - 1 : MPI_PROC_NULL;
  const int below = get_rank() + 1 < get_unit_count() ? get_rank() + 1 : MPI_PROC_NULL;
  const int width = static_cast<int>(strip.width);
  for (std::size_t step = 0; step < steps; ++step) {
    MPI_Request requests[4];
    int pending = 0;
    const auto exchange_halo = [&](int neighbor, std::size_t edge, std::size_t halo) {
      if (neighbor != MPI_PROC_NULL) {
        MPI_Irecv(&grid[strip.get_row_offset(step + 1, halo)], width, MPI_DOUBLE, neighbor, 0, MPI_COMM_WORLD,
                  &requests[pending++]);
        MPI_Isend(&grid[strip.get_row_offset(step + 1, edge)], width, MPI_DOUBLE, neighbor, 0, MPI_COMM_WORLD,
                  &requests[pending++]);
      }
    };
    strip.relax(grid, step, 1, 1);
    strip.relax(grid, step, strip.rows, strip.rows);
    exchange_halo(above, 1, 0);
    exchange_halo(below, strip.rows, strip.rows + 1);
    strip.relax(grid, step, 2, strip.rows - 1);
    MPI_Status statuses[4];
    MPI_Waitall(pending, requests, statuses);
  }
}

void compare_stencils(Trial& trial, std::size_t width, double target) {
  constexpr std::size_t kSteps = 500;
  const auto team = dartx::all_units();
  const examples::Strip strip{.rows = std::max<std::size_t>(width / team.size(), 1), .width = width};
  examples::Stencil stencil(team, strip);
  std::vector<double> mpi_grid(strip.get_cell_count());
  int seed = 0;
  const auto fill = [&](std::span<double> grid) {
    return [&, grid](std::size_t) { strip.fill(grid, team.rank(), ++seed); };
  };
  const auto verify = [&](std::span<double> grid) {
    return [&, grid](std::size_t steps) {
      require(strip.matches_serial(grid, team.rank(), team.size(), seed, steps), "the grid differs from a serial run");
    };
  };
  trial.compare({.run = [&](std::size_t steps) { stencil.run(steps); },
                 .prepare = fill(stencil.grid()),
                 .check = verify(stencil.grid()),
                 .count = kSteps},
                {{.name = "MPI_Isend",
                  .run = [&](std::size_t steps) { relax_with_mpi(strip, mpi_grid, steps); },
                  .target = get_node_count() == 1 ? target : 0,
                  .prepare = fill(mpi_grid),
                  .check = verify(mpi_grid),
                  .count = kSteps}});
}

}  // namespace

void add_stencil_cases() {
  register_case("stencil/16x16", [](Trial& trial) { compare_stencils(trial, 16, 1 / 1.5); });
  register_case("stencil/32x32", [](Trial& trial) { compare_stencils(trial, 32, 1 / 1.5); });
  register_case("stencil/128x128", [](Trial& trial) { compare_stencils(trial, 128, 0); });
}

}  // namespace fletch::bench
