#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <memory_resource>
#include <span>

namespace fletch {

/// Stores each large locality tree once for a node. The first unit that needs a tree builds it; the others map it
/// copy-on-write, so an edit costs only the pages that it changes. No call is collective.
///
/// A tree contains pointers, so units share it only if their mappings have the same address.
class TreeCache : public std::enable_shared_from_this<TreeCache> {
 public:
  /// Builds an object, and everything that it points to, in the arena. Returns the object's address.
  using Builder = std::function<void*(std::pmr::memory_resource& arena)>;

  /// The bytes to set aside: enough for the tree of the whole job on any machine, and for three on a typical one.
  static std::size_t compute_capacity(int unit_count);

  /// Maps `shared_view.size()` bytes of the zeroed file `descriptor`, from the page-aligned `file_offset`.
  /// `shared_view` is a shared mapping of the same range, and must be valid during each call of `acquire`.
  TreeCache(int descriptor, std::size_t file_offset, std::span<std::byte> shared_view);
  TreeCache(const TreeCache&) = delete;
  TreeCache& operator=(const TreeCache&) = delete;
  ~TreeCache();

  /// Returns the object for `key`, which `build` makes unless a unit already has. Dropping the result discards the
  /// caller's changes. Returns null if the cache is full or not mapped, or the caller still holds that object.
  std::shared_ptr<void> acquire(std::uint64_t key, const Builder& build);

 private:
  static constexpr std::size_t kMaxEntries = 64;

  struct Entry;
  struct Directory;

  bool append_entry(Directory& directory, std::uint64_t key, const Builder& build);

  std::span<std::byte> shared_view_;
  std::byte* private_view_ = nullptr;
  bool is_usable_ = false;
  std::array<std::atomic<bool>, kMaxEntries> is_in_use_{};
};

}  // namespace fletch
