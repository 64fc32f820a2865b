#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "bench/support/harness.hpp"
#include "bench/sweep/case_spec.hpp"

namespace fletch::bench {

/// A unit's memory for one case.
struct Buffers {
  std::byte* send = nullptr;
  std::byte* recv = nullptr;
  std::byte* exposed = nullptr;  ///< The target memory of one-sided calls.

  [[nodiscard]] Buffers get_thread_slice(const CaseSpec& spec, std::size_t index) const {
    const std::size_t offset = index * spec.get_slice_bytes();
    return {send + offset, recv + offset, exposed == nullptr ? nullptr : exposed + offset + spec.misalignment};
  }
};

/// One library, set up for one case. Construction and destruction are collective over the job.
class Fixture {
 public:
  Fixture(const CaseSpec& spec, const Buffers& buffers) : spec_(spec), buffers_(buffers) {}
  Fixture(const Fixture&) = delete;
  Fixture& operator=(const Fixture&) = delete;
  virtual ~Fixture() = default;

  /// Returns the batch that thread `thread_index` runs. Called only on participating units.
  virtual Batch make_batch(std::size_t thread_index) = 0;
  /// The addresses may change with each batch.
  [[nodiscard]] const Buffers& buffers() const { return buffers_; }

 protected:
  CaseSpec spec_;
  Buffers buffers_;
};

/// A library in the sweep. It is initialized for the lifetime of this object.
class Backend {
 public:
  virtual ~Backend() = default;
  [[nodiscard]] virtual std::string name() const = 0;
  /// Returns null if the library does not support `spec`.
  virtual std::unique_ptr<Fixture> make_fixture(const CaseSpec& spec, const Buffers& buffers) = 0;
};

/// Repeats a call that returns 0 on success.
template <typename Function>
Batch repeat_checked(Function call) {
  return repeat([call](std::size_t) { check_status(call()); });
}

/// Repeats `create(&handle)` followed by `destroy(handle)`.
template <typename Handle, typename Create, typename Destroy>
Batch repeat_create_destroy(Create create, Destroy destroy) {
  return repeat([create, destroy](std::size_t) {
    Handle handle{};
    check_status(create(&handle));
    check_status(destroy(handle));
  });
}

template <typename Send, typename Receive>
Batch repeat_ping_pong(Send send, Receive receive) {
  return repeat([send, receive, is_initiator = get_rank() == 0](std::size_t) {
    check_status(is_initiator ? send() : receive());
    check_status(is_initiator ? receive() : send());
  });
}

/// Repeats `start(piece, offset)` for each piece of a transfer, followed by `complete()`.
template <typename Start, typename Complete>
Batch repeat_in_pieces(const CaseSpec& spec, Start start, Complete complete) {
  return repeat([start, complete, pieces = spec.get_piece_count(),
                 bytes = spec.bytes() / spec.get_piece_count()](std::size_t) mutable {
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      start(piece, piece * bytes);
    }
    complete();
  });
}

/// Repeatedly acquires and releases a lock. `try_acquire` returns whether it acquired the lock, which is uncontended.
template <typename Acquire, typename TryAcquire, typename Release>
Batch repeat_lock_unlock(const CaseSpec& spec, Acquire acquire, TryAcquire try_acquire, Release release) {
  return repeat([=, uses_try_lock = spec.call == Call::kLockTry](std::size_t) {
    uses_try_lock ? require(try_acquire(), "try-lock failed on an uncontended lock") : acquire();
    release();
  });
}

std::unique_ptr<Backend> make_mpi_backend();

}  // namespace fletch::bench

/// A module's entry point. The caller owns the result.
extern "C" fletch::bench::Backend* make_backend();
