// Messages to a local peer use a shared memory ring, or MPI if the ring is full. Order must hold across both
// transports.

#include <algorithm>
#include <chrono>
#include <thread>

#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

struct TestMessage {
  int tag;
  size_t size;
  size_t sequence_number;
};

void send_message(const TestMessage& message, int to) {
  EXPECT_OK(
      dart_send(make_pattern(message.size, message.sequence_number).data(), message.size, kByte, message.tag, to));
}

void receive_message(const TestMessage& message, int from) {
  Bytes received(message.size);
  EXPECT_OK(dart_recv(received.data(), message.size, kByte, message.tag, from));
  EXPECT_SAME(received, make_pattern(message.size, message.sequence_number));
}

TEST(MessageOrder, HoldsForEachTagInBurstsThatFillTheRing) {
  REQUIRE(world_size() > 1);
  Random random(1);
  size_t sequence_number = 0;
  for (int burst = 0; burst < 20; ++burst) {
    std::vector<TestMessage> messages(random.draw_between(1, 40));
    for (TestMessage& message : messages)
      message = {static_cast<int>(random.draw_below(3)), random.draw_below(100), ++sequence_number};
    for (const TestMessage& message : messages) {
      if (my_rank() == 0) send_message(message, 1);
    }
    if (random.draw_one_in(2)) run_barrier();
    std::ranges::stable_sort(messages, [](const auto& a, const auto& b) { return a.tag > b.tag; });
    for (const TestMessage& message : messages) {
      if (my_rank() == 1) receive_message(message, 0);
    }
  }
}

TEST(MessageOrder, HoldsForEachSenderWhenAllOverflowOneRing) {
  constexpr size_t kMessageCount = 1500;
  const auto make_message = [](int sender, size_t index) {
    return TestMessage{static_cast<int>(index % 2), index % 7 * 40, sender * kMessageCount + index};
  };
  for (size_t index = 0; my_rank() != 0 && index < kMessageCount; ++index) {
    send_message(make_message(my_rank(), index), 0);
  }
  for (int sender = get_last_rank(); my_rank() == 0 && sender > 0; --sender) {
    for (const size_t first : {1, 0}) {
      for (size_t index = first; index < kMessageCount; index += 2)
        receive_message(make_message(sender, index), sender);
    }
  }
}

TEST(MessageOrder, HoldsForThreadsThatMixShortAndLongMessages) {
  REQUIRE(world_size() > 1);
  if (my_rank() > 1) return;
  run_threads(is_multithreaded() ? 3 : 1, [](int thread) {
    Random random(thread);
    const std::array<size_t, 8> sizes{0, 8, 8192, 8193, 32768, 32769, 131072, 140001};
    for (size_t sequence_number = 0; sequence_number < 40; ++sequence_number) {
      const TestMessage message{thread, random.draw_element(sizes), sequence_number};
      my_rank() == 0 ? send_message(message, 1) : receive_message(message, 0);
    }
  });
}

TEST(MessageOrder, AMessageLongerThanTheRingDoesNotBlockAnotherThread) {
  REQUIRE(world_size() > 1 && is_multithreaded());
  const TestMessage long_message{1, 1000003, 1};
  const TestMessage short_message{2, 10, 2};
  if (my_rank() == 0) {
    run_threads(2, [&](int thread) {
      if (thread == 0) return send_message(long_message, 1);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      send_message(short_message, 1);
      run_barrier();
    });
    return;
  }
  run_barrier();
  if (my_rank() != 1) return;
  receive_message(short_message, 0);
  receive_message(long_message, 0);
}

}  // namespace
}  // namespace fletch::test
