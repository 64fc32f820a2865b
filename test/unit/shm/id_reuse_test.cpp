// Threads simulate units that create, use and destroy teams as AllocatedIds and TeamTable::destroy do.

#include <bit>
#include <cstring>

#include "dart-base/src/allocator/id_pool.hpp"
#include "dart-base/src/shm/shm_allgather.hpp"
#include "test/unit/common.hpp"

namespace fletch {
namespace {

constexpr int kReuseUnitCount = 3;
constexpr int kSlotsPerUnit = 2;  // Each unit has one team at a time, and so only id 1.
constexpr unsigned kMemberSets = 1U << kReuseUnitCount;

/// One unit's state for a team whose members are the set bits of `members`.
class ThreadTeam {
 public:
  ThreadTeam(Slot* first_slot, std::size_t slots_per_unit, unsigned members, int me,
             std::uint64_t last_sequence_number) {
    for (int unit = 0; unit < kReuseUnitCount; ++unit) {
      if (unit == me) topology_.my_index = topology_.local_members.size();
      if ((members >> unit & 1) != 0) topology_.local_members.push_back({topology_.local_members.size(), unit});
    }
    exchange_ = ShmAllgather(first_slot, slots_per_unit * sizeof(Slot), topology_, last_sequence_number);
  }

  /// Publishes `own_value`, and calls `visit` with each member's value.
  template <typename Value, typename Visit>
  void exchange(const Value& own_value, Visit visit) {
    std::memcpy(exchange_.get_send_line().data.data(), &own_value, sizeof own_value);
    exchange_.start_step();
    exchange_.publish(exchange_.get_own_line(), CollectiveDescriptor(Collective::kBarrier));
    spin_until([&] { return exchange_.have_all_arrived(); });
    for (int index = 0; index < exchange_.size(); ++index) {
      Value peer_value{};
      std::memcpy(&peer_value, exchange_.get_line(index).data.data(), sizeof peer_value);
      visit(peer_value);
    }
    exchange_.finish();
  }

  std::uint64_t drain() {
    spin_until([&] { return exchange_.have_all_finished(exchange_.sequence_number()); });
    return exchange_.sequence_number();
  }

 private:
  TeamTopology topology_;
  ShmAllgather exchange_{0};
};

// Teams are created by their members alone, so a fast unit reuses an id while a slow one is still in the old team.
TEST(IdReuse, ANewTeamNeverReadsStaleLines) {
  struct IdPayload {
    IdPool::FreeIdMask free_ids;
    std::uint64_t initial_sequence_number = 0;
  };
  std::vector<Slot> bootstrap_slots(std::size_t{kReuseUnitCount} * kMemberSets);
  std::vector<Slot> slots(std::size_t{kReuseUnitCount} * kSlotsPerUnit);
  run_in_threads(kReuseUnitCount, [&](int me) {
    IdPool pool;
    std::uint64_t initial_sequence_number = 0;
    std::array<std::uint64_t, kMemberSets> bootstrap_counts{};
    Random shared_random(1);
    Random delays(me);
    for (int serial = 0; serial < 1500; ++serial) {
      const auto members = static_cast<unsigned>(shared_random.draw_between(1, kMemberSets - 1));
      const auto rounds = static_cast<int>(shared_random.draw_below(4));
      if ((members >> me & 1) == 0) continue;

      const IdPayload own_value{pool.reserve_free_ids(0), initial_sequence_number};
      IdPayload reduced;
      ThreadTeam(&bootstrap_slots[members], kMemberSets, members, me, bootstrap_counts[members]++)
          .exchange(own_value, [&](const IdPayload& peer_value) {
            reduced.free_ids.intersect(peer_value.free_ids);
            reduced.initial_sequence_number =
                std::max(reduced.initial_sequence_number, peer_value.initial_sequence_number);
          });
      pool.commit_reservation(own_value.free_ids, reduced.free_ids.select_ids(1));
      const int id = std::countr_zero(reduced.free_ids.select_ids(1));
      EXPECT_EQ(id, 1);

      ThreadTeam team(&slots[id], kSlotsPerUnit, members, me, reduced.initial_sequence_number);
      for (int marker = 4 * serial; marker < 4 * serial + rounds; ++marker) {
        team.exchange(marker, [&](int peer_value) {
          if (delays.draw_one_in(8)) std::this_thread::yield();
          EXPECT_EQ(peer_value, marker);
        });
      }
      if (rounds > 0) initial_sequence_number = team.drain();
      pool.release(id);
    }
  });
}

}  // namespace
}  // namespace fletch
