#include "dart-mpi/src/collective/message_pair.hpp"

#include <tuple>

#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/mpi/handles.hpp"
#include "dart-mpi/src/progress/run_or_abort.hpp"

namespace fletch {
namespace {

bool test_or_abort(MPI_Request& request) noexcept {
  return request == MPI_REQUEST_NULL || run_or_abort([&] { return test_transfer(request); });
}

}  // namespace

MessagePair::MessagePair(MessageMemoryCache& cache) noexcept
    : cache_(&cache), memory_(run_or_abort([&] { return cache.acquire(); })) {
  set_buffers({memory_.get(), MessageMemoryCache::kBytes});
}

MessagePair::MessagePair(MessagePair&& other) noexcept
    : cache_(other.cache_),
      memory_(std::move(other.memory_)),
      send_buffer_(other.send_buffer_),
      receive_buffer_(other.receive_buffer_),
      buffer_bytes_(other.buffer_bytes_),
      send_request_(std::exchange(other.send_request_, MPI_REQUEST_NULL)),
      receive_request_(std::exchange(other.receive_request_, MPI_REQUEST_NULL)) {}

MessagePair::~MessagePair() {
  if (receive_request_ != MPI_REQUEST_NULL) {
    run_or_abort([&] { check_mpi(MPI_Cancel(&receive_request_), "MPI_Cancel"); });
    while (!test_or_abort(receive_request_)) {
    }
  }
  if (!test_or_abort(send_request_)) {
    // Sends cannot be cancelled portably, and MPI may read the buffer at any later time.
    MPI_Request_free(&send_request_);
    std::ignore = memory_.release();
  }
  if (memory_) cache_->release(std::move(memory_));
}

void MessagePair::set_buffers(std::span<std::byte> memory) {
  buffer_bytes_ = memory.size() / 2;
  send_buffer_ = memory.data();
  receive_buffer_ = memory.data() + buffer_bytes_;
}

void MessagePair::start_send(std::size_t bytes, int peer, MatchKey key) noexcept {
  FLETCH_ASSERT(send_request_ == MPI_REQUEST_NULL && bytes <= buffer_bytes_);
  run_or_abort([&] {
    const ByteCount size(bytes);
    check_mpi(MPI_Isend(send_buffer_, size.count(), size.type(), peer, key.tag, key.comm, &send_request_), "MPI_Isend");
  });
}

void MessagePair::start_receive(int peer, MatchKey key) noexcept {
  FLETCH_ASSERT(receive_request_ == MPI_REQUEST_NULL);
  run_or_abort([&] {
    const ByteCount size(buffer_bytes_);
    check_mpi(MPI_Irecv(receive_buffer_, size.count(), size.type(), peer, key.tag, key.comm, &receive_request_),
              "MPI_Irecv");
  });
}

bool MessagePair::test() noexcept { return test_or_abort(send_request_) && test_or_abort(receive_request_); }

}  // namespace fletch
