#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

TEST(Messages, ARingOfExchangesCannotDeadlock) {
  for (const size_t size : kByteCounts) {
    Bytes received(size);
    EXPECT_OK(dart_sendrecv(make_pattern(size, my_rank()).data(), size, kByte, 10016, get_next_rank(), received.data(),
                            size, kByte, 10016, get_previous_rank()));
    EXPECT_SAME(received, make_pattern(size, get_previous_rank()));
  }
}

TEST(Messages, ArriveInOrderFromEachSender) {
  for (int sender = get_last_rank(); sender > 0; --sender) {
    for (const size_t size : kByteCounts) {
      const Bytes sent = make_pattern(size, sender);
      Bytes received(size);
      if (my_rank() == sender) {
        EXPECT_OK(dart_send(sent.data(), size, kByte, 0, 0));
      } else if (my_rank() == 0) {
        EXPECT_OK(dart_recv(received.data(), size, kByte, 0, sender));
        EXPECT_SAME(received, sent);
      }
    }
  }
}

TEST(Messages, AreMatchedByTag) {
  REQUIRE(world_size() > 1);
  // Relies on eager buffering of short messages, as an equivalent MPI program would.
  for (const int tag : {0, 1, 32767}) {
    EXPECT_OK(dart_send(&tag, 1, kInt, tag, get_next_rank()));
  }
  run_barrier();
  for (const int tag : {1, 32767, 0}) {
    int received = -1;
    EXPECT_OK(dart_recv(&received, 1, kInt, tag, get_previous_rank()));
    EXPECT_EQ(received, tag);
  }
}

TEST(Messages, AShortMessagePreservesTheRestOfTheBuffer) {
  const Type triple = Type::create_custom(3);
  Bytes received(9, 7);
  EXPECT_OK(dart_sendrecv(Bytes(6, 1).data(), 2, triple, 0, get_next_rank(), received.data(), 3, triple, 0,
                          get_previous_rank()));
  EXPECT_SAME(received, Bytes{1, 1, 1, 1, 1, 1, 7, 7, 7});
}

TEST(Messages, OversizedMessagesOnAllUnitsDoNotDeadlockSendrecv) {
  constexpr size_t kSize = 1 << 20;
  const Bytes sent = make_pattern(kSize, my_rank());
  Bytes received(kSize);
  EXPECT_INVAL(dart_sendrecv(sent.data(), kSize, kByte, 4, get_next_rank(), received.data(), kSize / 2, kByte, 4,
                             get_previous_rank()));
  EXPECT_OK(dart_recv(received.data(), kSize, kByte, 4, get_previous_rank()));
  EXPECT_SAME(received, make_pattern(kSize, get_previous_rank()));
}

TEST(Messages, AnOversizedMessageStaysQueued) {
  REQUIRE(world_size() > 1);
  for (const size_t size : {8, 2000, 300007}) {
    const std::array messages{make_pattern(size, 1), make_pattern(1, 2)};
    Bytes received(size);
    if (my_rank() == get_last_rank()) {
      EXPECT_INVAL(dart_recv(received.data(), size - 1, kByte, 4, 0));
      EXPECT_SAME(received, Bytes(size));
    }
    for (const Bytes& message : messages) {
      if (my_rank() == 0) {
        EXPECT_OK(dart_send(message.data(), message.size(), kByte, 4, get_last_rank()));
      } else if (my_rank() == get_last_rank()) {
        EXPECT_OK(dart_recv(received.data(), size, kByte, 4, 0));
        EXPECT_SAME(std::span(received).first(message.size()), message);
      }
    }
  }
}

TEST(Messages, TheRuntimeSendsNothingOnCommWorld) {
  MPI_Request wildcard_receive = MPI_REQUEST_NULL;
  Bytes wildcard_buffer(1000);
  MPI_Irecv(wildcard_buffer.data(), 1000, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard_receive);
  {
    const Team team = make_shuffled_team();
    const Lock lock(team);
    EXPECT_OK(dart_lock_acquire(lock));
    EXPECT_OK(dart_lock_release(lock));
    int value = 0;
    EXPECT_OK(
        dart_sendrecv(wildcard_buffer.data(), 1, kInt, 0, get_next_rank(), &value, 1, kInt, 0, get_previous_rank()));
    expect_usable(team);
  }
  MPI_Status status;
  int cancelled = 0;
  MPI_Cancel(&wildcard_receive);
  MPI_Wait(&wildcard_receive, &status);
  MPI_Test_cancelled(&status, &cancelled);
  EXPECT_TRUE(cancelled);
}

TEST(Messages, ExitDiscardsUnmatchedMessages) {
  const std::array values{1, 2};
  int received = 0;
  for (int count = 0; count < 600; ++count) {
    EXPECT_OK(dart_send(&values[0], 1, kInt, 3, get_next_rank()));
  }
  restart_runtime();
  EXPECT_OK(dart_sendrecv(&values[1], 1, kInt, 3, get_next_rank(), &received, 1, kInt, 3, get_previous_rank()));
  EXPECT_EQ(received, 2);
}

}  // namespace
}  // namespace fletch::test
