// Probes and flushes of an Endpoint.

#include <algorithm>
#include <atomic>
#include <utility>

#include "dart-mpi/src/transport/endpoint.hpp"

namespace fletch {
namespace {

/// A probe is a 1-byte get behind all other operations. A caller that starts an operation between all its tests makes
/// every probe stale; after this many answered ones, the target is assumed to answer a flush too.
constexpr int kMaxStaleProbes = 3;

}  // namespace

void Endpoint::require_target_progress() {
  // The network card may have answered the earlier probes, and the one in flight, without the target.
  if (std::exchange(needs_target_progress_, true)) return;
  stale_probe_count_ = probe_ != MPI_REQUEST_NULL || marker_probe_ != nullptr ? -1 : 0;
}

void Endpoint::send_deferred_operations() {
  if (!has_deferred_operations_) return;
  for (Channel& channel : channels_) {
    channel_ = &channel;
    if (channel.deferred_address) flush_requests_.push_back(read_byte(*channel.deferred_address));
  }
  has_deferred_operations_ = false;
}

void Endpoint::get_as_probe(Batch::Message& message) {
  // MPICH completes a request for scattered blocks before the data has moved.
  if (message.addresses.size() != 1 || probe_ != MPI_REQUEST_NULL || marker_probe_ != nullptr ||
      (channel_->window != nullptr && (needs_target_progress_ || context_.rdma.marker_window != nullptr))) {
    return transfer({Batch::Kind::kGet}, message);
  }
  probe_ = read(message.addresses.front(), message.data);
  probe_is_last_ = true;
}

/// The probe needs the target's processor only if the operations do.
void Endpoint::start_probe() {
  send_deferred_operations();
  if (context_.rdma.marker_window != nullptr && !std::ranges::contains(channels_, nullptr, &Channel::window)) {
    select_window(context_.rdma.marker_window);
    std::byte* result = operands_.emplace_back().data();
    get_byte(channel_->base, result);
    marker_probe_ = result;
  } else if (needs_target_progress_ || channels_.empty()) {
    select_window(nullptr);
    probe_ = read_byte(context_.region_registry.get_area_address(unit_));
  } else {
    probe_ = read_byte(channel_->base);
  }
  probe_is_last_ = true;
}

bool Endpoint::test_probe() {
  if (marker_probe_ == nullptr) return test_request(probe_);
  job_.progress_engine().poll_mpi();
  if (std::atomic_ref(*marker_probe_).load(std::memory_order_relaxed) == std::byte{0}) return false;
  marker_probe_ = nullptr;
  return true;
}

bool Endpoint::test_remote_completion() {
  const bool was_sent = probe_ != MPI_REQUEST_NULL || marker_probe_ != nullptr;
  if (!test_probe()) return false;
  if (probe_is_last_ || (was_sent && ++stale_probe_count_ >= kMaxStaleProbes)) return true;
  start_probe();
  return test_probe();
}

/// An RDMA write is not acknowledged until a flush asks for that, whereas an MPI that sends messages acknowledges each.
void Endpoint::prepare_remote_flush() {
  for (Channel& channel : channels_) {
    channel_ = &channel;
    if (channel.window != nullptr && channel.ends_in_put) get_byte(channel.base, operands_.emplace_back().data());
  }
}

void Endpoint::flush(Completion completion) {
  for (Channel& channel : channels_) {
    if (completion == Completion::kRemote || channel.needs_remote_flush) {
      check_mpi(MPI_Win_flush(channel.rank, channel.handle), "MPI_Win_flush");
    } else if (channel.is_locally_pending) {
      check_mpi(MPI_Win_flush_local(channel.rank, channel.handle), "MPI_Win_flush_local");
    }
    channel.is_locally_pending = channel.needs_remote_flush = false;
    channel.deferred_address.reset();
  }
  if (probe_ != MPI_REQUEST_NULL) check_mpi(MPI_Wait(&probe_, MPI_STATUS_IGNORE), "MPI_Wait");
  for (MPI_Request& request : flush_requests_) check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait");
  flush_requests_.clear();
  operands_.clear();
  marker_probe_ = nullptr;
  stale_probe_count_ = 0;
  has_deferred_operations_ = probe_is_last_ = false;
  if (completion == Completion::kLocal) return;
  atomics_in_flight_ = needs_target_progress_ = false;
  channels_.clear();
}

}  // namespace fletch
