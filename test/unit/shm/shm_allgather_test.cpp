// Threads simulate units, so that ThreadSanitizer can check the protocol's memory orders.

#include "dart-base/src/shm/shm_allgather.hpp"

#include <cstring>

#include "test/unit/common.hpp"

namespace fletch {
namespace {

TEST(ShmAllgather, EveryMemberReadsEveryPublishedLine) {
  constexpr int kUnits = 3;
  std::vector<Slot> slots(kUnits);
  run_in_threads(kUnits, [&](int me) {
    TeamTopology topology;
    for (const int rank : {0, 1, 2}) topology.local_members.push_back({rank, (rank + 2) % 3});
    topology.my_index = me;
    ShmAllgather exchange(slots.data(), sizeof(Slot), topology, 0);
    Random delays(me);
    for (std::uint64_t sequence_number = 1; sequence_number <= 1000; ++sequence_number) {
      const CollectiveDescriptor descriptor(Collective::kBarrier, sequence_number);
      const auto get_expected_byte = [&](int index) {
        return static_cast<std::byte>(kUnits * sequence_number + index);
      };
      exchange.get_send_line().data.fill(get_expected_byte(me));
      exchange.start_step();
      exchange.publish(exchange.get_own_line(), descriptor);
      spin_until([&] { return exchange.have_all_arrived(); });
      if (delays.draw_one_in(8)) std::this_thread::yield();
      EXPECT_TRUE(exchange.do_peers_match(descriptor));
      for (int index = 0; index < kUnits; ++index) {
        EXPECT_TRUE(exchange.get_line(index).data.back() == get_expected_byte(index));
      }
      exchange.finish();
    }
    spin_until([&] { return exchange.have_all_finished(exchange.sequence_number()); });
    slots[topology.local_members[me].local_rank].lines[0].line.data.fill({});  // Races with any late reader.
  });
}

}  // namespace
}  // namespace fletch
