// A distributed hash table that counts keys. Any unit reads and updates any slot, with one-sided operations.
#pragma once

#include <stdexcept>

#include "common.hpp"

namespace examples {

/// Open addressing within the key's unit. A slot is a key and its count; key 0 marks a free one.
class CountTable {
 public:
  /// Collective. `slot_count` is a power of two, for each unit.
  CountTable(dartx::TeamView team, std::size_t slot_count)
      : unit_count_(team.size()), slot_count_(slot_count), words_(team, 2 * slot_count) {}

  /// Counts one occurrence of `key`, which is not 0. Complete at a flush.
  void add(std::uint64_t key) const {
    for (std::size_t probe = 0; probe < slot_count_; ++probe) {
      const auto slot = get_slot(key, probe);
      std::uint64_t found = 0;
      if (dartx::AtomicRef(slot).compare_exchange(found, key) || found == key) {
        dartx::AtomicRef(slot + 1).apply(dartx::Op::kSum, 1);
        return;
      }
    }
    throw std::length_error("the table is full");
  }

  void flush() const { words_.flush(); }

  /// Valid only while no unit calls add().
  [[nodiscard]] std::uint64_t count(std::uint64_t key) const {
    for (std::size_t probe = 0; probe < slot_count_; ++probe) {
      std::uint64_t slot[2];
      dartx::GlobalSpan(get_slot(key, probe), 2).get(slot);
      if (slot[0] == key || slot[0] == 0) {
        return slot[1];
      }
    }
    return 0;
  }

  [[nodiscard]] std::span<std::uint64_t> local() const { return words_.local(); }

 private:
  [[nodiscard]] dartx::GlobalPtr<std::uint64_t> get_slot(std::uint64_t key, std::size_t probe) const {
    const std::uint64_t hash = mix_bits(key);
    return words_.at(get_owner_rank(hash, unit_count_), 2 * ((hash + probe) & (slot_count_ - 1)));
  }

  int unit_count_;
  std::size_t slot_count_;
  dartx::Allocation<std::uint64_t> words_;
};

/// Collective. Each unit adds `key_count` keys of its own and those of the next unit, then looks up a third unit's, and
/// as many absent ones. True if all counts are right.
template <typename Table, typename Barrier>
bool count_keys(const Table& table, int rank, int unit_count, std::size_t first, std::size_t key_count,
                Barrier barrier) {
  for (std::size_t i = first; i < first + key_count; ++i) {
    table.add(get_random_value(rank, i));
    table.add(get_random_value((rank + 1) % unit_count, i));
  }
  table.flush();
  barrier();
  std::size_t mismatch_count = 0;
  for (std::size_t i = first; i < first + key_count; ++i) {
    mismatch_count += table.count(get_random_value((rank + 2) % unit_count, i)) != 2;
    mismatch_count += table.count(get_random_value(unit_count + rank, i)) != 0;
  }
  return mismatch_count == 0;
}

}  // namespace examples
