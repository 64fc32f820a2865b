#include <dash/dart/if/dartx_containers.hpp>

#include <algorithm>
#include <format>
#include <optional>
#include <string>
#include <vector>

#include "bench/rpc/cases.hpp"
#include "bench/rpc/mpi_buckets.hpp"
#include "bench/support/harness.hpp"
#include "examples/common.hpp"

namespace fletch::bench {
namespace {

constexpr std::size_t kItemCount = 1 << 20;
constexpr std::size_t kItemsPerExchange = 1 << 16;
constexpr int kTableBits = 16;  // A unit's part has 2^kTableBits elements.
constexpr std::size_t kTableSize = 1 << kTableBits;

/// Uniformly random indices into a block-distributed table, new for each batch.
struct RandomIndices {
  void generate() {
    for (std::size_t& index : values) {
      index = examples::get_random_value(get_rank(), next_seed++) % (kTableSize * get_unit_count());
    }
  }

  std::vector<std::size_t> values = std::vector<std::size_t>(kItemCount);
  std::size_t next_seed = 0;
};

int get_block_owner(std::size_t index) { return static_cast<int>(index >> kTableBits); }

void compare_histogram(Trial& trial) {
  const auto team = dartx::all_units();
  std::vector<std::uint64_t> table(kTableSize);
  RandomIndices indices;
  const dartx::Rpc increment(team, [counts = table.data()](std::uint32_t offset) { ++counts[offset]; });
  MpiBuckets<std::uint32_t> buckets(kItemsPerExchange);
  const auto prepare = [&](std::size_t) {
    indices.generate();
    std::ranges::fill(table, 0);
  };
  const auto check = [&](std::size_t) {
    std::size_t difference = 0;
    for (const std::size_t index : indices.values) difference += examples::mix_bits(index + 1);
    for (std::size_t offset = 0; offset < kTableSize; ++offset) {
      difference -= table[offset] * examples::mix_bits(team.rank() * kTableSize + offset + 1);
    }
    require(sum_with_mpi(difference) == 0, "histogram: the counts differ from the indices");
  };
  const auto run_rpc = [&](std::size_t) {
    for (const std::size_t index : indices.values) increment.send(get_block_owner(index), index % kTableSize);
    dartx::rpc_barrier(team);
  };
  const auto run_mpi = [&](std::size_t) {
    for (std::size_t first = 0; first < kItemCount; first += kItemsPerExchange) {
      for (const std::size_t index : std::span(indices.values).subspan(first, kItemsPerExchange)) {
        buckets.append(get_block_owner(index), index % kTableSize);
      }
      for (const std::uint32_t offset : buckets.exchange()) ++table[offset];
    }
  };
  trial.compare({.run = run_rpc, .prepare = prepare, .check = check, .count = kItemCount},
                {{"MPI_Alltoallv", run_mpi, get_node_count() == 1 ? 0.8 : 1.4, prepare, check, {}, kItemCount}});
}

void compare_gather(Trial& trial) {
  const auto team = dartx::all_units();
  dartx::DistributedArray<std::uint64_t> array(team, kTableSize * team.size());
  const std::span table = array.local();
  RandomIndices indices;
  std::vector<std::uint64_t> results(kItemCount);
  MpiBuckets<std::uint64_t> buckets(kItemsPerExchange);
  std::vector<std::uint64_t*> slots(kItemsPerExchange);
  const auto prepare = [&](std::size_t) {
    indices.generate();
    for (std::size_t offset = 0; offset < kTableSize; ++offset) {
      table[offset] = array.get_global_index(offset) + indices.next_seed;
    }
  };
  const auto check = [&](std::size_t) {
    require(std::ranges::equal(results, indices.values, {}, {}, [&](auto index) { return index + indices.next_seed; }),
            "gather: wrong result");
  };
  const auto run_rpc = [&](std::size_t) {
    array.gather(indices.values, results);
    dartx::rpc_barrier(team);
  };
  const auto run_mpi = [&](std::size_t) {
    for (std::size_t first = 0; first < kItemCount; first += kItemsPerExchange) {
      for (std::size_t i = 0; i < kItemsPerExchange; ++i) {
        slots[i] = buckets.append(get_block_owner(indices.values[first + i]), indices.values[first + i] % kTableSize);
      }
      for (std::uint64_t& item : buckets.exchange()) item = table[item];
      buckets.return_items();
      for (std::size_t i = 0; i < kItemsPerExchange; ++i) results[first + i] = *slots[i];
    }
  };
  trial.compare({.run = run_rpc, .prepare = prepare, .check = check, .count = kItemCount},
                {{"MPI_Alltoallv", run_mpi, 1.4, prepare, check, {}, kItemCount}});
}

/// Inserts into maps that start empty. The reference is the same table with no communication.
template <typename Key>
void compare_map(Trial& trial, Key (*make_key)(std::uint64_t random), double target) {
  // At a power of two, a unit that owns a few more keys than the mean would grow its table once more.
  constexpr std::size_t kInsertCount = kItemCount * 3 / 8;
  using Map = dartx::DistributedMap<Key, long>;
  std::optional<Map> map;
  typename Map::Table local_map;
  std::vector<Key> keys(kInsertCount);
  std::size_t next_seed = 0;
  const auto prepare = [&](std::size_t) {
    for (Key& key : keys) key = make_key(examples::get_random_value(get_rank(), next_seed++));
    map.emplace(dartx::all_units());
    local_map = typename Map::Table();
  };
  const auto check = [&](std::size_t) {
    std::size_t total = 0;
    for (const auto& [key, count] : local_map.empty() ? map->local() : local_map) total += count;
    require(sum_with_mpi(total) == kInsertCount * get_unit_count(), "map: the values do not add up");
  };
  const auto run_rpc = [&](std::size_t) {
    for (const Key& key : keys) map->insert_or_combine(key, 1, std::plus());
    dartx::rpc_barrier(dartx::all_units());
  };
  const auto run_local = [&](std::size_t) {
    for (const Key& key : keys) ++local_map[key];
  };
  trial.compare({.run = run_rpc, .prepare = prepare, .check = check, .count = kInsertCount},
                {{"local map", run_local, target, prepare, check, {}, kInsertCount}});
}

void compare_round_trip(Trial& trial) {
  const auto team = dartx::all_units();
  const int server = team.size() - 1;
  const dartx::Rpc square(team, [](long value) { return value * value; });
  const auto run_rpc = [&](std::size_t count) {
    for (long value = 0; team.rank() == 0 && std::cmp_less(value, count); ++value) {
      require(square.call(server, value).get() == value * value, "call: wrong result");
    }
    dartx::rpc_barrier(team);
  };
  const auto run_mpi = [&](std::size_t count) {
    for (long value = 0; server != 0 && std::cmp_less(value, count); ++value) {
      long result = 0;
      if (team.rank() == 0) {
        MPI_Send(&value, 1, MPI_LONG, server, 0, MPI_COMM_WORLD);
        MPI_Recv(&result, 1, MPI_LONG, server, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        require(result == value * value, "MPI: wrong result");
      } else if (team.rank() == server) {
        MPI_Recv(&result, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        result *= result;
        MPI_Send(&result, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
      }
    }
  };
  trial.compare({.run = run_rpc}, {{"MPI_Send", run_mpi, get_node_count() == 1 ? 1.0 : 1.15}});
}

}  // namespace

void add_rpc_kernel_cases() {
  register_case("histogram", compare_histogram);
  register_case("gather", compare_gather);
  register_case("map/8B", [](Trial& trial) {
    compare_map<std::uint64_t>(trial, [](std::uint64_t random) { return random; }, 0);
  });
  register_case("map/12chars", [](Trial& trial) {
    const auto make_key = [](std::uint64_t random) { return std::format("{:012x}", random >> 16); };
    compare_map<std::string>(trial, make_key, get_node_count() == 1 ? 1 / 0.85 : 0);
  });
  register_case("round_trip", compare_round_trip);
}

}  // namespace fletch::bench
