#include "examples/hash_table.hpp"

#include "bench/examples/cases.hpp"
#include "bench/examples/window.hpp"
#include "bench/support/harness.hpp"

namespace fletch::bench {
namespace {

/// examples::CountTable in MPI. It waits only for local completion, which delivers a fetched value.
class MpiCountTable {
 public:
  explicit MpiCountTable(std::size_t slots) : units_(get_unit_count()), slots_(slots), words_(2 * slots) {}

  void add(std::uint64_t key) const {
    static constexpr std::uint64_t kFree = 0;
    static constexpr std::uint64_t kOne = 1;
    const std::uint64_t hash = examples::mix_bits(key);
    const int owner = examples::get_owner_rank(hash, units_);
    for (std::size_t probe = 0; probe < slots_; ++probe) {
      std::uint64_t found = 0;
      MPI_Compare_and_swap(&key, &kFree, &found, MPI_UINT64_T, owner, get_slot_displacement(hash, probe), words_.get());
      MPI_Win_flush_local(owner, words_.get());
      if (found == kFree || found == key) {
        MPI_Accumulate(&kOne, 1, MPI_UINT64_T, owner, get_slot_displacement(hash, probe) + 1, 1, MPI_UINT64_T, MPI_SUM,
                       words_.get());
        return;
      }
    }
    abort_job("hash table: no free slot in the owner's partition");
  }

  void flush() const { MPI_Win_flush_all(words_.get()); }

  [[nodiscard]] std::uint64_t count(std::uint64_t key) const {
    const std::uint64_t hash = examples::mix_bits(key);
    const int owner = examples::get_owner_rank(hash, units_);
    for (std::size_t probe = 0; probe < slots_; ++probe) {
      std::uint64_t slot[2];
      MPI_Get(slot, 2, MPI_UINT64_T, owner, get_slot_displacement(hash, probe), 2, MPI_UINT64_T, words_.get());
      MPI_Win_flush_local(owner, words_.get());
      if (slot[0] == key || slot[0] == 0) {
        return slot[1];
      }
    }
    return 0;
  }

  [[nodiscard]] std::span<std::uint64_t> local() const { return words_.local(); }

 private:
  [[nodiscard]] MPI_Aint get_slot_displacement(std::uint64_t hash, std::size_t probe) const {
    return static_cast<MPI_Aint>(2 * ((hash + probe) & (slots_ - 1)));
  }

  int units_;
  std::size_t slots_;
  WordWindow words_;
};

constexpr std::size_t kTableSlots = 1 << 13;

/// Fills `table` to a load factor of 0.5 with new keys. One operation is one insertion or lookup.
template <typename Table, typename Barrier>
Variant make_counting_variant(const char* name, const Table& table, Barrier barrier, double target) {
  return {.name = name,
          .run =
              [&table, barrier, first = std::size_t{0}](std::size_t count) mutable {
                require(examples::count_keys(table, get_rank(), get_unit_count(), first, count / 4, barrier),
                        "hash table: a key's count differs from the number of insertions");
                first += count;
              },
          .target = target,
          .prepare = [&table](std::size_t) { std::ranges::fill(table.local(), 0); },
          .count = 2 * kTableSlots};
}

}  // namespace

void add_hash_table_cases() {
  register_case("hash_table", [](Trial& trial) {
    const auto team = dartx::all_units();
    const examples::CountTable table(team, kTableSlots);
    const MpiCountTable mpi_table(kTableSlots);
    trial.compare(make_counting_variant(
                      "", table, [&] { team.barrier(); }, 0),
                  {make_counting_variant(
                      "MPI RMA", mpi_table, [] { MPI_Barrier(MPI_COMM_WORLD); }, get_node_count() == 1 ? 1 / 5.0 : 0)});
  });
}

}  // namespace fletch::bench
