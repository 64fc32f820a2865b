#pragma once

#include <atomic>
#include <optional>

#include "dart-armci/src/groups.hpp"

// Messages go through the world group's communicator: DART's have neither a wildcard source nor a length.
namespace fletch::armci {

struct ReceiveStatus {
  int proc;
  int bytes;
};

/// A message is a header with the caller's tag, then the payload on a second communicator. The header lets the receiver
/// check the length without MPI_Improbe, which can poll forever on libfabric. Construction is collective.
class Messages {
 public:
  Messages(const Group& world, const Domains& domains) : world_(world), payload_group_(world.team(), 0, domains) {}

  void send(int tag, const void* buffer, int bytes, int to);
  /// Receives from any source if `from` is empty.
  ReceiveStatus receive(int tag, void* buffer, int capacity, std::optional<int> from) const;

 private:
  const Group& world_;
  Group payload_group_;
  std::atomic<unsigned> send_count_ = 0;  // Gives the payloads of concurrent threads different tags.
};

/// World ranks, or -1.
struct TreeLinks {
  int root;
  int up;
  int left;
  int right;
};

/// The root, and the caller's parent and children, in a binary tree over `scope`.
TreeLinks get_tree_links(const Group& world, int scope);

}  // namespace fletch::armci
