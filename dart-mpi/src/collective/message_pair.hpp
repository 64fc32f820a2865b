#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "dart-base/src/shm/allreduce_args.hpp"
#include "dart-mpi/src/mpi/tags.hpp"

namespace fletch {

// NOLINTNEXTLINE(*-c-arrays): a vector would zero it.
using MessageMemory = std::unique_ptr<std::byte[]>;

inline MessageMemory allocate_message_memory(std::size_t bytes) {
  return std::make_unique_for_overwrite<std::byte[]>(bytes);  // NOLINT(*-c-arrays)
}

/// Keeps the memory for one MessagePair, so that collectives usually allocate nothing. Thread-safe.
class MessageMemoryCache {
 public:
  static constexpr std::size_t kHeaderBytes = kCacheLine;
  static constexpr std::size_t kBytes = 2 * (kHeaderBytes + AllreduceArgs::kMaxFirstRoundBytes);

  MessageMemoryCache() { release(acquire()); }
  MessageMemoryCache(const MessageMemoryCache&) = delete;
  MessageMemoryCache& operator=(const MessageMemoryCache&) = delete;
  ~MessageMemoryCache() { release(nullptr); }

  MessageMemory acquire() {
    MessageMemory memory(spare_.exchange(nullptr));
    return memory ? std::move(memory) : allocate_message_memory(kBytes);
  }
  void release(MessageMemory memory) noexcept { memory.reset(spare_.exchange(memory.release())); }

 private:
  std::atomic<std::byte*> spare_{nullptr};
};

/// A send and a receive, each with a buffer that outlives its request. A failure ends the job.
class MessagePair {
 public:
  explicit MessagePair(MessageMemoryCache& cache) noexcept;
  /// The halves of `memory` are the buffers. The caller must complete both requests.
  explicit MessagePair(std::span<std::byte> memory) noexcept { set_buffers(memory); }
  MessagePair(MessagePair&& other) noexcept;
  MessagePair& operator=(MessagePair&&) = delete;
  /// Cancels the receive. An incomplete send continues, and keeps its memory for good.
  ~MessagePair();

  [[nodiscard]] std::byte* send_buffer() const { return send_buffer_; }
  [[nodiscard]] std::byte* receive_buffer() const { return receive_buffer_; }
  void swap_buffers() { std::swap(send_buffer_, receive_buffer_); }

  void start_send(std::size_t bytes, int peer, MatchKey key) noexcept;
  /// Accepts a message of any size that fits the buffer.
  void start_receive(int peer, MatchKey key) noexcept;
  /// Whether both requests are complete.
  bool test() noexcept;

 private:
  void set_buffers(std::span<std::byte> memory);

  MessageMemoryCache* cache_ = nullptr;
  MessageMemory memory_;
  std::byte* send_buffer_ = nullptr;
  std::byte* receive_buffer_ = nullptr;
  std::size_t buffer_bytes_ = 0;
  MPI_Request send_request_ = MPI_REQUEST_NULL;
  MPI_Request receive_request_ = MPI_REQUEST_NULL;
};

}  // namespace fletch
