// On an RDMA network, these fail if a heap decommits pages that an MPI registration cache holds.

#include <cstring>

#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

/// Rank 0 passes the memory of its local peer, rank 1, to MPI. The last rank is on another node.
class PeerBufferReuse : public testing::TestWithParam<Memory> {
 protected:
  /// Calls `transfer(address, remote_gptr)` on all units for each of several allocations, where `address` is rank 1's
  /// part on rank 0 and the caller's own part elsewhere. It must copy the part of `source` to that of `destination`.
  static void check_transfers(int source, int destination, const std::function<void(void*, dart_gptr_t)>& transfer) {
    for (char round = 1; round <= 2; ++round) {
      const GlobalBytes block(kBlockBytes, DART_TEAM_ALL, GetParam());
      auto* own_part = static_cast<char*>(block.data());
      void* address = own_part;
      if (my_rank() == 0) EXPECT_OK(dartx_gptr_direct(block.get_byte_gptr(1, 0), &address, nullptr));
      if (my_rank() == source) std::memset(own_part, round, kBlockBytes);
      run_barrier();
      transfer(address, block.get_byte_gptr(get_last_rank(), 0));
      run_barrier();
      if (my_rank() == destination) {
        EXPECT_EQ(std::count(own_part, own_part + kBlockBytes, round), long{kBlockBytes});
      }
      run_barrier();
    }
  }

  static constexpr size_t kBlockBytes = 2 * kMiB;

 private:
  void SetUp() override {
    REQUIRE(world_size() > 2 && get_node_leader(1) == 0 && get_node_leader(get_last_rank()) != 0);
  }
};

TEST_P(PeerBufferReuse, SendAndReceive) {
  for (const int sender : {0, get_last_rank()}) {
    const int receiver = get_last_rank() - sender;
    check_transfers(std::max(sender, 1), std::max(receiver, 1), [&](void* address, dart_gptr_t) {
      if (my_rank() == sender) EXPECT_OK(dart_send(address, kBlockBytes, kByte, 0, receiver));
      if (my_rank() == receiver) EXPECT_OK(dart_recv(address, kBlockBytes, kByte, 0, sender));
    });
  }
}

TEST_P(PeerBufferReuse, PutAndGet) {
  check_transfers(1, get_last_rank(), [](void* address, dart_gptr_t remote) {
    if (my_rank() == 0) EXPECT_OK(dart_put_blocking(remote, address, kBlockBytes, kByte, kByte));
  });
  check_transfers(get_last_rank(), 1, [](void* address, dart_gptr_t remote) {
    if (my_rank() == 0) EXPECT_OK(dart_get_blocking(address, remote, kBlockBytes, kByte, kByte));
  });
}

TEST_P(PeerBufferReuse, Broadcast) {
  const Team team(DART_TEAM_ALL, {0, get_last_rank()});
  check_transfers(1, get_last_rank(), [&](void* address, dart_gptr_t) {
    if (team.is_member()) EXPECT_OK(dart_bcast(address, kBlockBytes, kByte, 0, team));
  });
}

TEST_P(PeerBufferReuse, TheProgramsOwnMessages) {
  check_transfers(1, get_last_rank(), [](void* address, dart_gptr_t) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (my_rank() == 0) MPI_Isend(address, kBlockBytes, MPI_BYTE, get_last_rank(), 0, MPI_COMM_WORLD, &request);
    if (my_rank() == get_last_rank()) MPI_Irecv(address, kBlockBytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    wait_for_request(&request);
  });
}

INSTANTIATE_TEST_SUITE_P(, PeerBufferReuse, testing::Values(Memory::kCollective, Memory::kLocal), get_memory_name);

}  // namespace
}  // namespace fletch::test
