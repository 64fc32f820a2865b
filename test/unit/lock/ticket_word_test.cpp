#include "dart-mpi/src/lock/ticket_word.hpp"

#include <deque>

#include "test/unit/common.hpp"

namespace fletch {
namespace {

TEST(TicketWord, MatchesAQueueAcrossCounterWraparound) {
  for_each_seed(20, [](Random& random) {
    TicketWord word{(0 - std::uint64_t{random.draw_below(100)}) << TicketWord::kQueueBits};
    std::deque<TicketWord> queue;
    for (int step = 0; step < 500; ++step) {
      if (queue.empty() || random.draw_one_in(2)) {
        queue.push_back(word);
        word.bits += TicketWord::kAcquireIncrement;
      } else {
        queue.pop_front();
        word.bits += TicketWord::kReleaseIncrement;
      }
      ASSERT_EQ(word.get_queue_length(), queue.size());
      for (std::size_t index = 0; index < queue.size(); ++index) ASSERT_EQ(word.count_ahead_of(queue[index]), index);
    }
  });
}

}  // namespace
}  // namespace fletch
