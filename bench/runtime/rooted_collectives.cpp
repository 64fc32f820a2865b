// Loops of 8-byte rooted collectives, in which senders may run ahead.

#include <cstdint>
#include <string>
#include <vector>

#include "bench/runtime/cases.hpp"

namespace fletch::bench {
namespace {

enum class Rooted : std::uint8_t { kBcast, kReduce, kGather, kScatter };

/// Runs one call with root 0, and checks that each unit's contribution to it was `value`.
template <Rooted kCall, bool kUsesMpi>
void run_rooted_call(std::uint64_t value, int rank, std::vector<std::uint64_t>& blocks) {
  std::uint64_t result = rank == 0 ? value : 0;
  std::uint64_t expected = result;
  if constexpr (kCall == Rooted::kBcast) {
    expected = value;
    kUsesMpi ? void(MPI_Bcast(&result, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD))
             : check_status(dart_bcast(&result, 1, kWordType, 0, DART_TEAM_ALL));
  } else if constexpr (kCall == Rooted::kReduce) {
    expected *= blocks.size();
    kUsesMpi ? void(MPI_Reduce(&value, &result, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD))
             : check_status(dart_reduce(&value, &result, 1, kWordType, DART_OP_SUM, 0, DART_TEAM_ALL));
  } else if constexpr (kCall == Rooted::kGather) {
    kUsesMpi ? void(MPI_Gather(&value, 1, MPI_UINT64_T, blocks.data(), 1, MPI_UINT64_T, 0, MPI_COMM_WORLD))
             : check_status(dart_gather(&value, blocks.data(), 1, kWordType, 0, DART_TEAM_ALL));
    result = blocks.back();
  } else {
    expected = value;
    if (rank == 0) blocks.assign(blocks.size(), value);
    kUsesMpi ? void(MPI_Scatter(blocks.data(), 1, MPI_UINT64_T, &result, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD))
             : check_status(dart_scatter(blocks.data(), &result, 1, kWordType, 0, DART_TEAM_ALL));
  }
  require(result == expected, "rooted collective: the result differs from the expected value");
}

template <Rooted kCall, bool kUsesMpi>
Batch make_rooted_batch() {
  return repeat([rank = get_rank(), value = std::uint64_t{0}, blocks = std::vector<std::uint64_t>(get_unit_count())](
                    std::size_t) mutable { run_rooted_call<kCall, kUsesMpi>(++value, rank, blocks); });
}

/// A `count` of 0 picks one from the time.
template <Rooted kCall>
void register_rooted_case(const std::string& name, const std::string& mpi_name, double target, std::size_t count) {
#ifdef OPEN_MPI
  const std::size_t mpi_count = count;
#else
  const std::size_t mpi_count = count / 20;  // With more units than cores, each call takes hundreds of microseconds.
#endif
  register_case("collective/" + name, [=](Trial& trial) {
    trial.compare({.run = make_rooted_batch<kCall, false>(), .count = count},
                  {{.name = mpi_name, .run = make_rooted_batch<kCall, true>(), .target = target, .count = mpi_count}});
  });
}

}  // namespace

void add_rooted_cases() {
  const double target = is_single_node() ? 0.3 : 1.05;
  register_rooted_case<Rooted::kBcast>("bcast_8B", "MPI_Bcast", target, 0);
  register_rooted_case<Rooted::kReduce>("reduce_8B", "MPI_Reduce", target, 0);
}

// The target is for Open MPI, which yields. MPICH spins through whole time slices.
void add_oversubscribed_rooted_cases() {
  constexpr std::size_t kCount = 2000;
  register_rooted_case<Rooted::kBcast>("bcast_8B_crowded", "MPI_Bcast", 1, kCount);
  register_rooted_case<Rooted::kReduce>("reduce_8B_crowded", "MPI_Reduce", 1, kCount);
  register_rooted_case<Rooted::kGather>("gather_8B_crowded", "MPI_Gather", 1, kCount);
  register_rooted_case<Rooted::kScatter>("scatter_8B_crowded", "MPI_Scatter", 1, kCount);
}

}  // namespace fletch::bench
