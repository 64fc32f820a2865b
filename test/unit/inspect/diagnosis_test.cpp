#include "tools/inspect/diagnosis.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <format>
#include <random>

#include "dart-base/src/util/error.hpp"
#include "tools/inspect/rank_list.hpp"

namespace fletch::inspect {
namespace {

/// A job whose units are idle outside the runtime until a wait is added.
class FakeJob {
 public:
  explicit FakeJob(int size) : all_(UnitSet::strided(0, 1, size)) {
    for (int unit = 0; unit < size; ++unit) {
      Rank& rank = job.ranks.emplace_back();
      rank.job_name = "9.0";
      rank.rank = unit;
      rank.size = size;
      rank.host = std::format("n{}", unit / 2 + 1);
      rank.pid = 4708 + unit;
      rank.status.emplace();
    }
  }

  void add_wait(const std::string& units, UnitWait wait) {
    wait.seconds = 42;
    wait.is_persistent = true;
    parse_rank_list(units).for_each([&](int unit) {
      get_status(unit).waits.push_back(wait);
      if (wait.sequence_number > 0) get_status(unit).team_sequence_numbers[wait.team] = wait.sequence_number;
    });
  }
  void add_collective(const std::string& units, const char* call, int team, const std::string& members = "") {
    add_wait(units, {WaitKind::kCollective, call, team, 5, -1, 0, members.empty() ? all_ : parse_rank_list(members)});
  }
  void add_receive(int unit, int from) {
    add_wait(std::to_string(unit), {WaitKind::kReceive, "dart_recv", -1, 0, from, 7});
  }

  UnitStatus& get_status(int unit) { return job.ranks.at(static_cast<size_t>(unit)).status.value(); }
  [[nodiscard]] Diagnosis run_diagnosis() const { return diagnose(job, 1); }

  Job job;

 private:
  UnitSet all_;
};

TEST(Diagnosis, ClassifiesStragglerByActivity) {
  FakeJob fake(8);
  fake.add_collective("0-2,4-7", "dart_barrier", 3);
  fake.get_status(3).team_sequence_numbers[3] = 4;
  EXPECT_EQ(fake.run_diagnosis().explanations.at(0),
            "units 0-2,4-7 have waited 42 s in dart_barrier on team 3; unit 3 has not arrived (pid 4711 on n2, outside "
            "the runtime)");
  EXPECT_EQ(fake.run_diagnosis().verdict, "hang");
  fake.job.ranks[3].cpu_percent = 99;
  EXPECT_EQ(fake.run_diagnosis().verdict, "busy");
  fake.get_status(3).has_progressed = true;
  EXPECT_EQ(fake.run_diagnosis().verdict, "slow");
  fake.job.ranks.erase(fake.job.ranks.begin() + 3);
  EXPECT_EQ(fake.run_diagnosis().verdict, "unknown");
}

TEST(Diagnosis, ReportsReceiverOfBlockedSend) {
  FakeJob fake(2);
  fake.add_wait("0", {WaitKind::kSend, "dart_send", -1, 0, 1, 7});
  EXPECT_EQ(fake.run_diagnosis().explanations.at(0),
            "unit 0 has waited 42 s in dart_send to send a message with tag 7 to unit 1; unit 1 has not received it "
            "(pid 4709 on n1, outside the runtime)");
}

TEST(Diagnosis, ReportsUnitStoppedInLockQueue) {
  FakeJob fake(3);
  fake.add_wait("0", {WaitKind::kLock, "dart_lock_acquire", 0, 0, 2, 1});
  EXPECT_EQ(fake.run_diagnosis().graph.groups.at(0).blockers.to_string(), "2");
}

TEST(Diagnosis, CountsAMemberOfANonBlockingCollectiveOnceItWaits) {
  FakeJob fake(3);
  fake.add_wait("0-1", {WaitKind::kCollective, "dart_wait", -1, 0, -1, 0, parse_rank_list("0-2")});
  EXPECT_EQ(fake.run_diagnosis().graph.groups.at(0).blockers.to_string(), "2");
}

TEST(Diagnosis, ClassifiesJobWithOnlySignalWaits) {
  FakeJob fake(2);
  fake.add_wait("0-1", {WaitKind::kSignal, "dartx_signal_wait"});
  EXPECT_EQ(fake.run_diagnosis().conclusion, "every unit waits, and none moved in 1.0 s");
  fake.get_status(1).has_progressed = true;
  EXPECT_EQ(fake.run_diagnosis().verdict, "slow");
}

TEST(Diagnosis, IgnoresUnitWithHigherSequenceNumber) {
  FakeJob fake(3);
  fake.add_collective("0", "dart_reduce", 0);
  fake.get_status(1).team_sequence_numbers[0] = 6;
  EXPECT_EQ(fake.run_diagnosis().graph.groups.at(0).blockers.to_string(), "2");
}

TEST(Diagnosis, ReportsMismatchedCollectivesButNotSiblingTeamsOrHandles) {
  FakeJob fake(6);
  fake.add_collective("0", "dart_barrier", 1, "0-2");
  fake.add_collective("1", "dart_wait", 1, "0-2");
  fake.add_collective("3", "dart_bcast", 1, "3-5");
  EXPECT_EQ(fake.run_diagnosis().verdict, "hang");
  fake.add_collective("4", "dart_allreduce", 1, "3-5");
  const Diagnosis diagnosis = fake.run_diagnosis();
  EXPECT_EQ(diagnosis.verdict, "deadlock");
  EXPECT_NE(diagnosis.explanations.at(2).find("unit 4 called dart_allreduce instead; unit 5 has not"),
            std::string::npos);
}

TEST(Diagnosis, FindsLockHolderAmongTeamMembers) {
  FakeJob fake(4);
  fake.add_wait("0", {WaitKind::kLock, "dart_lock_acquire", 1, 0, -1, 6, parse_rank_list("0-1")});
  fake.get_status(1).held_locks = fake.get_status(3).held_locks = {{1, 6}};
  EXPECT_EQ(fake.run_diagnosis().graph.groups.at(0).blockers.to_string(), "1");
  std::swap(fake.get_status(0).held_locks, fake.get_status(1).held_locks);  // Another thread of unit 0 holds it.
  EXPECT_TRUE(fake.run_diagnosis().cycles.empty());
}

TEST(Diagnosis, AnyUnitMayEndAWaitForASignal) {
  FakeJob fake(3);
  EXPECT_EQ(fake.run_diagnosis().verdict, "no waits");
  fake.add_wait("0", {WaitKind::kSignal, "dartx_wait_until"});
  EXPECT_EQ(fake.run_diagnosis().verdict, "hang");
  fake.job.ranks[2].cpu_percent = 50;
  EXPECT_EQ(fake.run_diagnosis().verdict, "busy");
}

TEST(Diagnosis, SummarizesLongCycle) {
  FakeJob fake(22400);
  for (int unit = 0; unit < 22400; ++unit) fake.add_receive(unit, (unit + 1) % 22400);
  EXPECT_TRUE(fake.run_diagnosis().cycles.at(0).ends_with("unit 3 (dart_recv) -> 22396 more -> unit 0"));
}

// In the model, units that are not waiting finish, and so does any whose dependencies have all finished.
TEST(Diagnosis, ReportsADeadlockExactlyWhenAModelCannotFinish) {
  constexpr int kUnits = 6;
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    FakeJob fake(kUnits);
    std::vector<std::vector<int>> dependencies(kUnits);
    std::vector<int> in_barrier;
    std::vector<int> elsewhere;
    for (int unit = 0; unit < kUnits; ++unit) {
      const auto choice = random() % 6;
      (choice == 0 ? in_barrier : elsewhere).push_back(unit);
      if (choice > 3) fake.add_receive(unit, dependencies[unit].emplace_back(random() % kUnits));
    }
    fake.add_collective(make_unit_set(in_barrier).to_string(), "dart_barrier", 0);
    for (const int unit : in_barrier) dependencies[unit] = elsewhere;
    for (int round = 0; round < kUnits; ++round) {
      for (auto& list : dependencies)
        std::erase_if(list, [&](int unit) { return &dependencies[unit] != &list && dependencies[unit].empty(); });
    }
    const bool deadlocked = std::ranges::any_of(dependencies, [](const auto& list) { return !list.empty(); });
    ASSERT_EQ(fake.run_diagnosis().verdict == "deadlock", deadlocked) << "trial " << trial;
  }
}

}  // namespace
}  // namespace fletch::inspect
