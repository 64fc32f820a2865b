#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "dart-base/src/group/run_list.hpp"

namespace fletch {

/// An ascending set of non-negative ids, stored as strided runs. A set of one run allocates nothing, and
/// its operations cost the same at any size. Several threads may read one set at once.
class UnitSet {
 public:
  UnitSet() = default;
  UnitSet(const UnitSet& other) : run_(other.run_) {
    if (other.irregular_) copy_runs(other);
  }
  UnitSet(UnitSet&& other) noexcept { swap(other); }
  UnitSet& operator=(UnitSet other) noexcept {
    swap(other);
    return *this;
  }
  ~UnitSet() = default;
  explicit UnitSet(RunList runs);

  static UnitSet strided(int first, int stride, int count);
  /// `units` must be strictly ascending.
  static UnitSet from_sorted(std::span<const int> units);
  static UnitSet unite(const UnitSet& a, const UnitSet& b);
  static UnitSet intersect(const UnitSet& a, const UnitSet& b);

  [[nodiscard]] int size() const { return run_.count; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  /// `rank` must be below `size()`.
  [[nodiscard]] int at(int rank) const { return irregular_ ? get_irregular_member(rank) : run_.at(rank); }
  /// -1 for an absent unit.
  [[nodiscard]] int rank_of(int unit) const { return irregular_ ? runs().rank_of(unit) : run_.rank_of(unit); }
  [[nodiscard]] bool contains(int unit) const {
    return irregular_ ? irregular_contains(unit) : run_.rank_of(unit) >= 0;
  }

  /// Both take amortized constant time in any order, and ignore a unit that is already present or absent.
  void insert(int unit);
  void erase(int unit);

  /// The members with ranks `first_rank`, `first_rank + stride`, and so on.
  [[nodiscard]] UnitSet slice(int first_rank, int stride, int count) const;

  bool operator==(const UnitSet& other) const;
  /// Equal for equal sets, in every process.
  [[nodiscard]] std::uint64_t hash() const;
  /// For example "0-2,4-7", and "0-14:2" for every second unit.
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] std::size_t heap_bytes() const;

  template <typename Visit>
  void for_each_run(Visit&& visit) const {
    if (irregular_) {
      const RunList& list = runs();
      for (std::size_t index = 0; index < list.run_count(); ++index) visit(list.get_run(index));
    } else if (!empty()) {
      visit(run_);
    }
  }

  template <typename Visit>
  void for_each(Visit&& visit) const {
    for_each_run([&](const Run run) {
      for (int rank = 0; rank < run.count; ++rank) visit(run.at(rank));
    });
  }

 private:
  class Irregular;
  struct DeleteIrregular {
    void operator()(Irregular* irregular) const;
  };

  void swap(UnitSet& other) noexcept {
    std::swap(run_, other.run_);
    irregular_.swap(other.irregular_);
  }
  void copy_runs(const UnitSet& other);
  void toggle(int unit, bool insert);
  [[nodiscard]] int get_irregular_member(int rank) const;
  [[nodiscard]] bool irregular_contains(int unit) const;
  /// Only for a set with `irregular_`.
  [[nodiscard]] const RunList& runs() const;
  [[nodiscard]] const RunList& get_runs(RunList& storage) const;

  Run run_;  // With `irregular_`, only `count` is valid.
  std::unique_ptr<Irregular, DeleteIrregular> irregular_;
};

}  // namespace fletch
