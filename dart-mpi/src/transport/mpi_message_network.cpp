#include "dart-mpi/src/transport/mpi_message_network.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "dart-mpi/src/mpi/workarounds.hpp"

namespace fletch {
namespace {

constexpr int kPostedReceiveCount = 8;
constexpr std::size_t kMaxSpareBuffers = 8;
/// What a message counts in a window at least, for MPI's own state of an unexpected message.
constexpr std::size_t kMinMessageCharge = 256;
constexpr unsigned kIdlePollsPerProbe = 4096;

}  // namespace

MpiMessageNetwork::MpiMessageNetwork(MatchKey key, const RankMap& order, const MessagePlan& plan)
    : key_(key), order_(order), plan_(plan), windows_(plan.size()) {}

MpiMessageNetwork::~MpiMessageNetwork() {
  for (MPI_Request& request : receive_requests_) {
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  for (auto& [rank, queue] : sends_) {
    for (Send& pending : queue) MPI_Wait(&pending.request, MPI_STATUS_IGNORE);
  }
}

bool MpiMessageNetwork::is_window_open(int rank) const {
  return windows_[rank].unconfirmed_bytes <= plan_.window_bytes;
}

void MpiMessageNetwork::send_with_flow_control(int rank, ByteView message) {
  Window& window = windows_[rank];
  const std::size_t charge = std::max(message.size(), kMinMessageCharge);
  const std::size_t uncovered_bytes = window.bytes_since_synchronous_send + charge;
  const bool is_synchronous = uncovered_bytes >= plan_.window_bytes / 2;
  start_send(rank, message, is_synchronous ? uncovered_bytes : 0);
  window.unconfirmed_bytes += charge;
  window.bytes_since_synchronous_send = is_synchronous ? 0 : uncovered_bytes;
}

void MpiMessageNetwork::start_send(int rank, ByteView message, std::size_t confirmed_bytes) {
  ByteBuffer data;
  if (!spare_buffers_.empty()) {
    data = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
  }
  data.assign(message.begin(), message.end());
  Send& pending = sends_[rank].emplace_back(std::move(data));
  const auto start = confirmed_bytes != 0 ? MPI_Issend : MPI_Isend;
  check_mpi(start(pending.data.data(), static_cast<int>(message.size()), MPI_BYTE, order_.to_global_id(rank), key_.tag,
                  key_.comm, &pending.request),
            "MPI_Isend");
  pending.confirmed_bytes = confirmed_bytes;
}

void MpiMessageNetwork::advance_sends() {
  for (auto entry = sends_.begin(); entry != sends_.end();) {
    auto& [rank, queue] = *entry;
    for (; !queue.empty() && test_transfer(queue.front().request); queue.pop_front()) {
      windows_[rank].unconfirmed_bytes -= std::exchange(queue.front().confirmed_bytes, 0);
      if (spare_buffers_.size() < kMaxSpareBuffers) spare_buffers_.push_back(std::move(queue.front().data));
    }
    entry = queue.empty() ? sends_.erase(entry) : std::next(entry);
  }
}

ByteView MpiMessageNetwork::receive() {
  while (std::ssize(receive_requests_) < kPostedReceiveCount && try_post_receive()) {
  }
  if (receive_requests_.empty()) return {};
  int index = 0;
  int is_complete = 0;
  MPI_Status status{};
  check_mpi(
      MPI_Testany(static_cast<int>(receive_requests_.size()), receive_requests_.data(), &index, &is_complete, &status),
      "MPI_Testany");
  if (is_complete == 0) {
    if (++idle_poll_count_ % kIdlePollsPerProbe == 0) post_receive_if_starved();
    return {};
  }
  idle_poll_count_ = 0;
  idle_buffers_.push_back(std::move(receive_buffers_[index]));
  receive_buffers_.erase(receive_buffers_.begin() + index);
  receive_requests_.erase(receive_requests_.begin() + index);
  int bytes = 0;
  MPI_Get_count(&status, MPI_BYTE, &bytes);
  return {idle_buffers_.back().get(), static_cast<std::size_t>(bytes)};
}

bool MpiMessageNetwork::try_post_receive() {
  const std::optional<int> source = find_wildcard_source(key_);
  if (!source) return false;
  if (idle_buffers_.empty()) idle_buffers_.push_back(std::make_unique_for_overwrite<std::byte[]>(plan_.message_bytes));
  // Nothing may throw once MPI holds the buffer.
  receive_requests_.reserve(receive_requests_.size() + 1);
  receive_buffers_.reserve(receive_buffers_.size() + 1);
  idle_buffers_.reserve(idle_buffers_.size() + receive_buffers_.size());
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Irecv(idle_buffers_.back().get(), static_cast<int>(plan_.message_bytes), MPI_BYTE, *source, key_.tag,
                      key_.comm, &request),
            "MPI_Irecv");
  receive_requests_.push_back(request);
  receive_buffers_.push_back(std::move(idle_buffers_.back()));
  idle_buffers_.pop_back();
  return true;
}

/// All posted receives may be matched with rendezvous messages whose senders have stopped calling MPI. Those must not
/// block the messages of other senders.
void MpiMessageNetwork::post_receive_if_starved() {
  int is_unmatched = 0;
  check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, key_.tag, key_.comm, &is_unmatched, MPI_STATUS_IGNORE), "MPI_Iprobe");
  if (is_unmatched != 0) try_post_receive();
}

}  // namespace fletch
