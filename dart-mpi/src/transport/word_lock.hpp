#pragma once

#include <expected>

#include "dart-mpi/src/bootstrap/job.hpp"

namespace fletch {

/// With has_broken_integer_atomics, every update of a unit's 32- or 64-bit integers holds that unit's lock. A
/// compare-and-swap loop is not enough: MPI runs long accumulates under an internal lock, which it ignores.
class WordLock {
 public:
  WordLock(const Job& job, int unit);
  WordLock(const WordLock&) = delete;
  WordLock& operator=(const WordLock&) = delete;
  ~WordLock();

 private:
  /// Returns whether the lock was held before.
  [[nodiscard]] std::expected<bool, MpiError> exchange_state(bool held) const noexcept;

  const Job& job_;
  int unit_;
};

}  // namespace fletch
