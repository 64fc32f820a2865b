#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// A hash map with integer keys and linear probing. Unlike std::unordered_map, it does not allocate for each entry.
template <typename Value>
class FlatHashMap {
 public:
  /// `key` must be absent, and below SIZE_MAX.
  [[gnu::always_inline]] void insert(std::size_t key, Value value) {
    if (2 * size_ >= mask_) grow();
    Entry& entry = entries_[find_index(key)];
    FLETCH_ASSERT(key != kEmptyKey && entry.key == kEmptyKey);
    entry.key = key;
    entry.value = std::move(value);
    ++size_;
  }

  /// Null if `key` is absent.
  [[nodiscard]] const Value* find(std::size_t key) const {
    const Entry& entry = entries_[find_index(key)];
    return entry.key != kEmptyKey ? &entry.value : nullptr;
  }

  /// Removes and returns the value of `key`, if present.
  [[gnu::always_inline]] std::optional<Value> extract(std::size_t key) {
    std::size_t gap = find_index(key);
    if (entries_[gap].key == kEmptyKey) return std::nullopt;
    std::optional<Value> value = std::move(entries_[gap].value);
    entries_[gap].key = kEmptyKey;
    --size_;
    // Backward-shift deletion: later entries of the probe sequence fill the gap, so that a lookup can stop at the first
    // empty entry.
    for (std::size_t index = (gap + 1) & mask_; entries_[index].key != kEmptyKey; index = (index + 1) & mask_) {
      if (((index - get_home_index(entries_[index].key)) & mask_) >= ((index - gap) & mask_)) {
        std::swap(entries_[gap], entries_[index]);
        gap = index;
      }
    }
    return value;
  }

 private:
  static constexpr std::size_t kEmptyKey = SIZE_MAX;

  struct Entry {
    std::size_t key = kEmptyKey;
    Value value = {};
  };

  [[nodiscard]] std::size_t get_home_index(std::uint64_t key) const { return fibonacci_hash(key, bits_); }

  /// The index of the entry for `key`, or of the empty entry where it would be inserted.
  [[nodiscard]] std::size_t find_index(std::size_t key) const {
    std::size_t index = get_home_index(key);
    while (entries_[index].key != key && entries_[index].key != kEmptyKey) index = (index + 1) & mask_;
    return index;
  }

  [[gnu::noinline]] void grow() {
    std::vector<Entry> old_entries = std::exchange(entries_, std::vector<Entry>(2 * entries_.size()));
    mask_ = entries_.size() - 1;
    ++bits_;
    for (Entry& entry : old_entries) {
      if (entry.key != kEmptyKey) entries_[find_index(entry.key)] = std::move(entry);
    }
  }

  std::vector<Entry> entries_ = std::vector<Entry>(4);
  std::size_t mask_ = 3;
  int bits_ = 2;
  std::size_t size_ = 0;
};

}  // namespace fletch
