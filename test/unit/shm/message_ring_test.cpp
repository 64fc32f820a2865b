// Threads simulate units, so that ThreadSanitizer can check the protocols' memory orders.

#include "dart-base/src/shm/message_ring.hpp"

#include <memory>

#include "dart-base/src/shm/stream_ring.hpp"
#include "test/unit/common.hpp"

namespace fletch {
namespace {

std::vector<std::byte> make_numbered_message(int number, std::size_t size) {
  std::vector<std::byte> message(size, static_cast<std::byte>(number));
  for (std::size_t index = 0; index < size; index += 61) message[index] = static_cast<std::byte>(number + index);
  return message;
}

std::vector<std::byte> make_ring_message(int number) {
  constexpr std::size_t kCell = MessageRing::kCellBytes;
  constexpr std::size_t kFragment = MessageRing::kFragmentBytes;
  constexpr std::size_t kMax = MessageRing::kMaxMessageBytes;
  const std::array<std::size_t, 9> sizes{0,   1, 8, kCell, kCell + 1, kFragment, kFragment + 1, 3 * kFragment + 999,
                                         kMax};
  return make_numbered_message(number, number % 50 == 49 ? kMax + 1 : Random(number).draw_element(sizes));
}

MessageHeader make_inline_header(std::size_t bytes, int tag) { return {bytes, MessageHeader::Body::kInline, tag, 0}; }

TEST(MessageRing, PreservesEachSendersOrderAcrossFallbacks) {
  constexpr int kSenders = 3;
  constexpr int kMessages = 200;
  const auto ring = std::make_unique<MessageRing>();
  std::array<MessageRing::FallbackCounter, kSenders> fallback_counters{};
  // These are relaxed, so that they cannot hide a memory order in the ring that is too weak.
  std::array<std::array<std::atomic<bool>, kMessages>, kSenders> is_fallback{};
  std::array<std::atomic<int>, kSenders> received_counts{};
  int fallback_count = 0;

  const auto send = [&](int sender) {
    RingWriter writer(*ring, fallback_counters[sender], sender);
    Random random(sender);
    for (int number = 0; number < kMessages; ++number) {
      const std::vector<std::byte> message = make_ring_message(number);
      if (!writer.try_write(make_inline_header(message.size(), number), message.data())) {
        is_fallback[sender][number].store(true, std::memory_order_relaxed);
        writer.record_mpi_fallback();
      }
      if (random.draw_one_in(8)) {
        spin_until([&] { return received_counts[sender].load(std::memory_order_relaxed) > number; });
      }
    }
  };
  const auto receive = [&] {
    RingReader reader(*ring, fallback_counters);
    for (int count = 0, awaited = 0; count < kSenders * kMessages; ++count) {
      RingReader::Next next;
      spin_until([&] {
        next = reader.find_next(++awaited % kSenders);
        return next.cell != nullptr || next.fallback_sender >= 0;
      });
      const int sender = next.cell != nullptr ? next.cell->sender : next.fallback_sender;
      const int number = received_counts[sender].load(std::memory_order_relaxed);
      if (next.cell == nullptr) {
        EXPECT_TRUE(is_fallback[sender][number].load(std::memory_order_relaxed));
        reader.record_fallback_received(sender);
        ++fallback_count;
      } else {
        EXPECT_EQ(next.cell->header.tag, number);
        std::vector<std::byte> data(next.cell->header.bytes);
        for (std::span rest = reader.read(data); !rest.empty(); rest = reader.read(rest)) {
          spin_until([&] { return reader.front() != nullptr; });
        }
        EXPECT_TRUE(data == make_ring_message(number)) << number;
      }
      received_counts[sender].store(number + 1, std::memory_order_relaxed);
    }
  };
  run_in_threads(kSenders + 1, [&](int unit) { unit < kSenders ? send(unit) : receive(); });
  EXPECT_GE(fallback_count, kSenders * kMessages / 50);
  EXPECT_LT(fallback_count, kSenders * kMessages * 9 / 10);
}

TEST(MessageRing, HoldsAShortMessageFromEachOf256Senders) {
  const auto ring = std::make_unique<MessageRing>();
  std::array<MessageRing::FallbackCounter, 256> fallback_counters{};
  const std::vector<std::byte> message(kKiB);
  for (int sender = 0; sender < std::ssize(fallback_counters); ++sender) {
    RingWriter writer(*ring, fallback_counters[sender], sender);
    EXPECT_TRUE(writer.try_write(make_inline_header(message.size(), 0), message.data()));
  }
}

TEST(MessageRing, AFallbackWaitsForCellsThatAreReservedButUnpublished) {
  const auto ring = std::make_unique<MessageRing>();
  std::array<MessageRing::FallbackCounter, 1> fallback_counters{};
  ring->cells_reserved = 1;  // By another sender.
  RingWriter writer(*ring, fallback_counters[0], 0);
  EXPECT_TRUE(writer.try_write(make_inline_header(0, 7), nullptr));
  writer.record_mpi_fallback();
  EXPECT_EQ(RingReader(*ring, fallback_counters).find_next(0).fallback_sender, -1);
}

TEST(StreamRing, DeliversConsecutiveMessagesToDifferentReaders) {
  constexpr int kReaders = 2;
  constexpr int kMessages = 16;
  const auto ring = std::make_unique<StreamRing>();
  const auto make_message = [](int number) {
    return make_numbered_message(number, StreamRing::kBytes + 1 + 999 * number);
  };
  std::array<std::atomic<std::int64_t>, kMessages> first_cells;
  for (auto& first_cell : first_cells) first_cell = -1;
  run_in_threads(kReaders + 1, [&](int unit) {
    for (int number = 0; number < kMessages; ++number) {
      if (unit == kReaders) {
        const std::vector<std::byte> message = make_message(number);
        first_cells[number].store(ring->get_next_cell(), std::memory_order_relaxed);
        std::span rest(message);
        spin_until([&] { return (rest = ring->write(rest)).empty(); });
      } else if (number % kReaders == unit) {
        spin_until([&] { return first_cells[number].load(std::memory_order_relaxed) >= 0; });
        auto next_cell = static_cast<std::uint32_t>(first_cells[number].load(std::memory_order_relaxed));
        std::vector<std::byte> data(make_message(number).size());
        std::span rest(data);
        spin_until([&] { return (rest = ring->read(next_cell, rest)).empty(); });
        EXPECT_TRUE(data == make_message(number)) << number;
      }
    }
  });
}

}  // namespace
}  // namespace fletch
