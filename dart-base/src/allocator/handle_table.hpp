#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "dart-base/src/sync/spin_lock.hpp"
#include "dart-base/src/util/flat_hash_map.hpp"

namespace fletch {

/// Maps integer handles to objects. Handles are never reused, so looking up a stale one returns null.
template <typename T>
class HandleTable {
 public:
  explicit HandleTable(std::uint64_t first_handle) : next_handle_(first_handle) {}

  std::uint64_t add(std::shared_ptr<T> object) {
    const std::scoped_lock guard(lock_);
    objects_.insert(next_handle_, std::move(object));
    return next_handle_++;
  }

  std::shared_ptr<T> find(std::uint64_t handle) {
    const std::scoped_lock guard(lock_);
    const std::shared_ptr<T>* object = objects_.find(handle);
    return object != nullptr ? *object : nullptr;
  }

  bool remove(std::uint64_t handle) {
    const std::scoped_lock guard(lock_);
    return objects_.extract(handle).has_value();
  }

 private:
  SpinLock lock_;
  FlatHashMap<std::shared_ptr<T>> objects_;
  std::uint64_t next_handle_;
};

}  // namespace fletch
