#include "dart-mpi/src/collective/staging_buffer_pool.hpp"

#include <algorithm>
#include <mutex>
#include "dart-base/src/util/assert.hpp"

namespace fletch {

void StagingBufferPool::Releaser::operator()(StagingBuffer* buffer) const {
  const std::scoped_lock guard(pool->lock_);
  FLETCH_ASSERT(buffer->in_use && buffer->last_user != nullptr);
  buffer->last_sequence_number = buffer->last_user->sequence_number();
  buffer->in_use = false;
}

StagingBufferPool::BufferHandle StagingBufferPool::acquire_buffer(const ShmAllgather& user, std::size_t half_bytes) {
  const std::size_t size = 2 * round_up(std::max(half_bytes, kMinHalfBytes), kMinHalfBytes);
  const std::scoped_lock guard(lock_);
  // The buffer that `user` had last is reusable at once, because its halves alternate. Any other buffer is reusable
  // only after all its readers have finished.
  auto buffer = std::ranges::find_if(buffers_, [&](const StagingBuffer& other) {
    return !other.in_use && other.last_user == &user && other.memory.size() >= size;
  });
  if (buffer == buffers_.end()) {
    buffer = std::ranges::find_if(buffers_, [](const StagingBuffer& other) {
      return !other.in_use &&
             (other.last_user == nullptr || other.last_user->have_all_finished(other.last_sequence_number));
    });
  }
  if (buffer == buffers_.end()) buffer = buffers_.emplace(buffers_.end());
  if (buffer->memory.size() < size) buffer->memory = heap_.allocate({.size = size, .alignment = 4 * kKiB});
  buffer->last_user = &user;
  buffer->in_use = true;
  return {&*buffer, {this}};
}

void StagingBufferPool::remove_user(const ShmAllgather& user) {
  const std::scoped_lock guard(lock_);
  for (StagingBuffer& buffer : buffers_) {
    if (buffer.last_user == &user) buffer.last_user = nullptr;
  }
}

}  // namespace fletch
