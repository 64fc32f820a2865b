#include "dart-armci/src/messages.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

namespace fletch::armci {
namespace {

struct MessageHeader {
  int bytes;
  int payload_tag;
};

/// Polls and yields. MPICH's blocking calls spin for whole time slices, even if the peer needs this core.
template <typename Poll>
void poll_until_set(Poll poll) {
  constexpr unsigned kPollsPerYield = 64;
  for (unsigned poll_count = 1;; ++poll_count) {
    int done = 0;
    poll(&done);
    if (done != 0) return;
    if (poll_count % kPollsPerYield == 0) std::this_thread::yield();
  }
}

MPI_Status wait_for_request(MPI_Request& request) {
  MPI_Status status{};
  poll_until_set([&](int* done) { MPI_Test(&request, done, &status); });
  return status;
}

/// Over UCX, MPICH 4.2 to 5.0 never completes a receive from MPI_ANY_SOURCE whose message has already arrived.
bool needs_probe_for_any_source() {
  static const bool is_mpich_over_ucx = [] {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
    int length = 0;
    MPI_Get_library_version(version.data(), &length);
    const char* netmod = std::getenv("MPIR_CVAR_CH4_NETMOD");  // Selects, in a build with both UCX and libfabric.
    return netmod != nullptr ? strcasecmp(netmod, "ucx") == 0 : std::string_view(version.data()).contains("ch4:ucx");
  }();
  return is_mpich_over_ucx;
}

/// Returns the sender's rank.
int receive_bytes(void* buffer, int bytes, int from, int tag, MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (from == MPI_ANY_SOURCE && needs_probe_for_any_source()) {
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status{};
    poll_until_set([&](int* found) {
      if (MPI_Improbe(from, tag, comm, found, &message, &status) != MPI_SUCCESS)
        fail("MPI_Improbe failed with tag={}", tag);
    });
    MPI_Imrecv(buffer, bytes, MPI_BYTE, &message, &request);
    wait_for_request(request);
    return status.MPI_SOURCE;
  }
  if (MPI_Irecv(buffer, bytes, MPI_BYTE, from, tag, comm, &request) != MPI_SUCCESS) {
    fail("MPI_Irecv failed with bytes={}, tag={}", bytes, tag);
  }
  return wait_for_request(request).MPI_SOURCE;
}

void send_bytes(const void* buffer, int bytes, int to, int tag, MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (MPI_Isend(buffer, bytes, MPI_BYTE, to, tag, comm, &request) != MPI_SUCCESS) {
    fail("MPI_Isend failed with bytes={}, tag={}", bytes, tag);
  }
  wait_for_request(request);
}

void check_message(int tag, const void* buffer, int bytes, const char* size_name) {
  require_non_negative(tag, "tag");
  if (require_non_negative(bytes, size_name) > 0) require_pointer(buffer, "buffer");
}

}  // namespace

void Messages::send(int tag, const void* buffer, int bytes, int to) {
  constexpr unsigned kTagCount = 32768;  // The minimum that MPI guarantees.
  check_message(tag, buffer, bytes, "bytes");
  world_.team()->require_rank(to, "to");
  const MessageHeader header{bytes, static_cast<int>(send_count_++ % kTagCount)};
  send_bytes(&header, sizeof header, to, tag, world_.handle().comm);
  send_bytes(buffer, bytes, to, header.payload_tag, payload_group_.handle().comm);
}

ReceiveStatus Messages::receive(int tag, void* buffer, int capacity, std::optional<int> from) const {
  check_message(tag, buffer, capacity, "capacity");
  if (from) world_.team()->require_rank(*from, "from");
  MessageHeader header{};
  const int sender = receive_bytes(&header, sizeof header, from.value_or(MPI_ANY_SOURCE), tag, world_.handle().comm);
  if (header.bytes > capacity) {
    fail("a message of {} bytes from process {} exceeds capacity={}", header.bytes, sender, capacity);
  }
  receive_bytes(buffer, header.bytes, sender, header.payload_tag, payload_group_.handle().comm);
  return {sender, header.bytes};
}

TreeLinks get_tree_links(const Group& world, int scope) {
  const std::vector<int> procs = world.get_scope_ranks(scope);
  const size_t own_index = std::ranges::find(procs, world.team()->rank()) - procs.begin();
  const auto get_proc = [&](size_t index) { return index < procs.size() ? procs[index] : -1; };
  return {procs.front(), own_index == 0 || own_index == procs.size() ? -1 : get_proc((own_index - 1) / 2),
          get_proc(2 * own_index + 1), get_proc(2 * own_index + 2)};
}

}  // namespace fletch::armci
