#include "dart-mpi/src/transport/endpoint.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "dart-base/src/datatype/kernels.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/mpi/workarounds.hpp"
#include "dart-mpi/src/transport/word_lock.hpp"

namespace fletch {
namespace {

/// How long a target may take to change its table of regions. After that, the memory is really not attached.
constexpr std::chrono::seconds kAttachRetryTimeout{5};

/// Yields between attempts. Returns whether `done()` became true within `timeout`.
template <typename Done>
bool retry_until(std::chrono::nanoseconds timeout, Done done) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

bool needs_word_lock(dart_datatype_t type) {
  return get_mpi_workarounds().has_broken_integer_atomics && is_integer(type) &&
         kBasicSizes[type] >= sizeof(std::int32_t);
}

bool is_correct_on_integers(dart_operation_t op) { return op == DART_OP_SUM || op == DART_OP_REPLACE; }

}  // namespace

void Endpoint::select_window(const StaticWindow* window) {
  if (const auto known = std::ranges::find(channels_, window, &Channel::window); known != channels_.end()) {
    channel_ = &*known;
  } else if (window == nullptr) {
    channel_ = &channels_.emplace_back(window, job_.mpi_resources().window.get(), unit_, 0);
    require_target_progress();
  } else {
    const int rank = window->get_rank(unit_);
    FLETCH_ASSERT(rank >= 0);
    channel_ =
        &channels_.emplace_back(window, window->get_handle(), rank,
                                context_.region_registry.get_area_address(unit_) + window->get_area_offset(rank));
  }
}

std::optional<StatusPublisher::Wait> Endpoint::publish_wait() {
  if (!get_mpi_workarounds().blocks_on_initiation) return std::nullopt;
  return std::make_optional<StatusPublisher::Wait>(job_.status_publisher(), call_state.name,
                                                   WaitReason{.kind = WaitKind::kRemote, .peer = unit_});
}

/// `call` takes the displacement and returns MPI's code.
template <typename Call>
void Endpoint::start(const char* name, std::uint64_t address, Call call) {
  const auto displacement = static_cast<MPI_Aint>(address - channel_->base);
  int code = call(displacement);
  if (code == MPI_ERR_RMA_RANGE && get_mpi_workarounds().has_fragile_region_lookup) {
    retry_until(kAttachRetryTimeout, [&] { return (code = call(displacement)) != MPI_ERR_RMA_RANGE; });
  }
  check_mpi(code, name);
  probe_is_last_ = false;
  channel_->is_locally_pending = true;
  if (!get_mpi_workarounds().defers_small_operations) return;
  if (channel_->window != nullptr && context_.rdma.marker_window != nullptr) return;  // Only the dynamic window defers.
  channel_->deferred_address = address;
  has_deferred_operations_ = true;
}

/// Fetches words, and stores them again if `change` says that it has changed them. The store is an accumulate, so that
/// an atomic read needs no lock.
template <typename Change>
void Endpoint::read_modify_write(dart_datatype_t type, std::size_t bytes, std::uint64_t address,
                                 const TypedCount& target_side, Change change) {
  std::vector<std::byte> words(bytes);
  const TypedCount origin = TypedCount::make_contiguous(bytes, type);
  flush_target();
  const WordLock lock(job_, unit_);
  call_mpi({Batch::Kind::kGet}, words.data(), origin, address, target_side);
  flush_target();
  if (!change(words.data())) return;
  call_mpi({Batch::Kind::kAccumulate, type, DART_OP_REPLACE}, words.data(), origin, address, target_side);
  flush_target();
}

void Endpoint::transfer(const Batch::Key& key, void* local, std::size_t bytes, std::uint64_t address) {
  const auto published_wait = publish_wait();
  order_atomics(key.kind);
  if (get_mpi_workarounds().is_sum_saturating(key.type, key.op)) {
    return accumulate_without_vectorization(key, static_cast<std::byte*>(local), bytes, address);
  }
  transfer_packed(key, local, bytes, address, TypedCount::make_contiguous(bytes, key.type));
}

void Endpoint::transfer(const Batch::Key& key, Batch::Message& message) {
  const auto published_wait = publish_wait();
  order_atomics(key.kind);
  std::byte* data = message.data.data();
  if (key.kind != Batch::Kind::kAccumulate && channel_->window != nullptr &&
      message.sizes.size() <= context_.rdma.max_split_block_count) {
    for (std::size_t block = 0; block < message.sizes.size(); data += message.sizes[block++]) {
      const TypedCount bytes = TypedCount::make_contiguous(message.sizes[block], key.type);
      call_mpi(key, data, bytes, message.addresses[block], bytes);
    }
    return;
  }
  if (!get_mpi_workarounds().is_sum_saturating(key.type, key.op)) {
    return transfer_packed(key, data, message.data.size(), message.addresses.front(),
                           TypedCount::make_scattered(message, key.type));
  }
  for (std::size_t block = 0; block < message.sizes.size(); data += message.sizes[block++]) {
    accumulate_without_vectorization(key, data, message.sizes[block], message.addresses[block]);
  }
}

void Endpoint::transfer(const Batch::Key& key, void* local, const TypedCount& origin, std::uint64_t address,
                        const TypedCount& target_side) {
  call_mpi(key, local, origin, address, target_side);
}

void Endpoint::transfer_packed(const Batch::Key& key, void* local, std::size_t bytes, std::uint64_t address,
                               const TypedCount& target_side) {
  const TypedCount origin = TypedCount::make_contiguous(bytes, key.type);
  if (!needs_word_lock(key.type)) return call_mpi(key, local, origin, address, target_side);
  if (is_correct_on_integers(key.op)) {
    const WordLock lock(job_, unit_);
    call_mpi(key, local, origin, address, target_side);
    return flush_target();
  }
  read_modify_write(key.type, bytes, address, target_side, [&](std::byte* words) {
    kKernels[key.type][key.op].combine(local, words, origin.count, nullptr);
    return true;
  });
}

/// Each piece is shorter than a vector register, so MPI adds it with scalar code.
void Endpoint::accumulate_without_vectorization(const Batch::Key& key, std::byte* local, std::size_t bytes,
                                                std::uint64_t address) {
  constexpr std::size_t kPieceBytes = 14;
  constexpr std::size_t kBytesPerFlush = 4096 * kPieceBytes;
  for (std::size_t done = 0; done < bytes; done += kPieceBytes) {
    if (done != 0 && done % kBytesPerFlush == 0) flush_target();
    const TypedCount piece = TypedCount::make_contiguous(std::min(kPieceBytes, bytes - done), key.type);
    call_mpi(key, local + done, piece, address + done, piece);
  }
}

void Endpoint::call_mpi(const Batch::Key& key, void* local, const TypedCount& origin, std::uint64_t address,
                        const TypedCount& target_side) {
  if (origin.type != get_mpi_type(key.type) || target_side.type != origin.type) require_target_progress();
  channel_->ends_in_put = key.kind == Batch::Kind::kPut;
  switch (key.kind) {
    case Batch::Kind::kPut:
      // MPICH over UCX records only the last operation's state, so that after a put that completes at once,
      // MPI_Win_flush_local does not wait for earlier operations.
      channel_->needs_remote_flush |= channel_->window != nullptr && channel_->is_locally_pending;
      return start("MPI_Put", address, [&](MPI_Aint displacement) {
        return MPI_Put(local, origin.count, origin.type, channel_->rank, displacement, target_side.count,
                       target_side.type, channel_->handle);
      });
    case Batch::Kind::kGet:
      return start("MPI_Get", address, [&](MPI_Aint displacement) {
        return MPI_Get(local, origin.count, origin.type, channel_->rank, displacement, target_side.count,
                       target_side.type, channel_->handle);
      });
    case Batch::Kind::kAccumulate:
      require_target_progress();
      return start("MPI_Accumulate", address, [&](MPI_Aint displacement) {
        return MPI_Accumulate(local, origin.count, origin.type, channel_->rank, displacement, target_side.count,
                              target_side.type, get_mpi_op(key.op), channel_->handle);
      });
  }
}

void Endpoint::fetch(std::uint64_t address, const void* value, void* result, dart_datatype_t type,
                     dart_operation_t op) {
  const auto published_wait = publish_wait();
  order_atomics();
  require_target_progress();
  const void* operand = copy_operand(op == DART_OP_NO_OP ? result : value, type);
  const auto fetch_through_mpi = [&] {
    start("MPI_Fetch_and_op", address, [&](MPI_Aint displacement) {
      return MPI_Fetch_and_op(operand, result, get_mpi_type(type), channel_->rank, displacement, get_mpi_op(op),
                              channel_->handle);
    });
  };
  if (op == DART_OP_NO_OP || !needs_word_lock(type)) return fetch_through_mpi();
  if (is_correct_on_integers(op)) {
    const WordLock lock(job_, unit_);
    fetch_through_mpi();
    return flush_target();
  }
  read_modify_write(type, kBasicSizes[type], address, TypedCount::make_contiguous(kBasicSizes[type], type),
                    [&](std::byte* word) {
                      kKernels[type][op].fetch(word, operand, result);
                      return true;
                    });
}

void Endpoint::compare_and_swap(std::uint64_t address, const void* value, const void* compare, void* result,
                                dart_datatype_t type) {
  const auto published_wait = publish_wait();
  order_atomics();
  require_target_progress();
  value = copy_operand(value, type);
  compare = copy_operand(compare, type);
  if (!needs_word_lock(type)) {
    return start("MPI_Compare_and_swap", address, [&](MPI_Aint displacement) {
      return MPI_Compare_and_swap(value, compare, result, get_mpi_type(type), channel_->rank, displacement,
                                  channel_->handle);
    });
  }
  const std::size_t size = kBasicSizes[type];
  read_modify_write(type, size, address, TypedCount::make_contiguous(size, type), [&](std::byte* word) {
    compare_and_swap_word(word, size, value, compare, result);
    return std::memcmp(word, result, size) != 0;
  });
}

const void* Endpoint::copy_operand(const void* operand, dart_datatype_t type) {
  return std::memcpy(operands_.emplace_back().data(), operand, kBasicSizes[type]);
}

void Endpoint::order_atomics(Batch::Kind next) {
  if (next == Batch::Kind::kAccumulate && get_mpi_workarounds().reorders_atomics &&
      std::exchange(atomics_in_flight_, true)) {
    flush_target();
  }
}

void Endpoint::flush_target() {
  for (const Channel& channel : channels_) check_mpi(MPI_Win_flush(channel.rank, channel.handle), "MPI_Win_flush");
}

void Endpoint::get_byte(std::uint64_t address, std::byte* into) {
  const auto published_wait = publish_wait();
  const TypedCount byte = TypedCount::make_contiguous(1, DART_TYPE_BYTE);
  call_mpi({Batch::Kind::kGet}, into, byte, address, byte);
}

/// MPI_Rget is sent at once, together with the operations that MPI has deferred.
MPI_Request Endpoint::read(std::uint64_t address, std::span<std::byte> into) {
  const auto published_wait = publish_wait();
  const auto count = static_cast<int>(into.size());
  MPI_Request request = MPI_REQUEST_NULL;
  start("MPI_Rget", address, [&](MPI_Aint displacement) {
    return MPI_Rget(into.data(), count, MPI_BYTE, channel_->rank, displacement, count, MPI_BYTE, channel_->handle,
                    &request);
  });
  channel_->deferred_address.reset();
  channel_->ends_in_put = false;
  return request;
}

}  // namespace fletch
