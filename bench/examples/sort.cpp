#include "examples/sort.hpp"

#include <numeric>

#include "bench/examples/cases.hpp"
#include "bench/support/harness.hpp"

namespace fletch::bench {
namespace {

using examples::Keys;

Keys exchange_with_mpi(MPI_Comm comm, const Keys& keys, const std::vector<std::size_t>& counts) {
  const std::vector<int> send_counts(counts.begin(), counts.end());
  std::vector<int> recv_counts(counts.size());
  std::vector<int> send_displacements(counts.size());
  std::vector<int> recv_displacements(counts.size());
  MPI_Alltoall(send_counts.data(), 1, MPI_INT, recv_counts.data(), 1, MPI_INT, comm);
  std::exclusive_scan(send_counts.begin(), send_counts.end(), send_displacements.begin(), 0);
  std::exclusive_scan(recv_counts.begin(), recv_counts.end(), recv_displacements.begin(), 0);
  Keys received(recv_displacements.back() + recv_counts.back());
  MPI_Alltoallv(keys.data(), send_counts.data(), send_displacements.data(), MPI_UINT64_T, received.data(),
                recv_counts.data(), recv_displacements.data(), MPI_UINT64_T, comm);
  return received;
}

Keys sort_across_with_mpi(MPI_Comm comm, Keys keys) {
  int rank = 0;
  int units = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &units);
  if (units == 1) {
    return keys;
  }
  Keys samples(examples::kSampleCount * units);
  MPI_Allgather(examples::sample_keys(keys).data(), examples::kSampleCount, MPI_UINT64_T, samples.data(),
                examples::kSampleCount, MPI_UINT64_T, comm);
  keys = exchange_with_mpi(comm, keys, examples::compute_send_counts(keys, std::move(samples), rank, units));
  examples::merge_runs(keys);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(comm, rank < units / 2 ? 0 : 1, 0, &half);
  keys = sort_across_with_mpi(half, std::move(keys));
  MPI_Comm_free(&half);
  return keys;
}

/// One operation is one whole sort, the local one included.
void compare_sorts(Trial& trial, std::size_t keys_per_unit) {
  const auto team = dartx::all_units();
  Keys keys;
  std::size_t first = 0;
  const auto make_variant = [&](const char* name, auto sort_across) {
    return Variant{
        .name = name,
        .run =
            [&, sort_across](std::size_t) {
              std::sort(keys.begin(), keys.end());
              keys = sort_across(std::move(keys));
            },
        .prepare =
            [&](std::size_t) { keys = examples::make_random_keys(team.rank(), first += keys_per_unit, keys_per_unit); },
        .check =
            [&](std::size_t) {
              require(examples::matches_serial_sort(team, keys, first, keys_per_unit),
                      "the keys differ from a serial sort");
            },
        .count = 1};
  };
  trial.compare(
      make_variant("", [&](Keys sorted) { return examples::sort_distributed(team, std::move(sorted)); }),
      {make_variant("MPI", [](Keys sorted) { return sort_across_with_mpi(MPI_COMM_WORLD, std::move(sorted)); })});
}

}  // namespace

void add_sort_cases() {
  register_case("sort/256", [](Trial& trial) { compare_sorts(trial, 256); });
  register_case("sort/65536", [](Trial& trial) { compare_sorts(trial, 65536); });
}

}  // namespace fletch::bench
