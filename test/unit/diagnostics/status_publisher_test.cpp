#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <random>
#include <set>
#include <thread>

#include "dart-base/src/diagnostics/status_publisher.hpp"
#include "tools/inspect/process.hpp"
#include "tools/inspect/record_reader.hpp"

namespace fletch::inspect {
namespace {

Process find_process(int pid) {
  for (Process& process : scan_processes()) {
    if (process.pid == pid) return std::move(process);
  }
  return {};
}

TEST(StatusPublisher, WaitIsReadableByBothAccessMethods) {
  StatusPublisher publisher(5, 22400, 77, make_default_settings());
  const UnitSet members = UnitSet::strided(5, 7, 3000);
  publisher.set_team_sequence_number(32767, 9);
  {
    StatusPublisher::Wait wait(publisher, "dart_bcast", {WaitKind::kCollective, 32767, &members, 9, 12});
    std::this_thread::sleep_for(std::chrono::milliseconds(11));
    wait.tick();
    wait.set_peer(19);
    for (const auto method : {RecordReader::AccessMethod::kDescriptorFirst, RecordReader::AccessMethod::kMemory}) {
      const RecordReader reader(getpid(), method);
      EXPECT_EQ(reader.read_header().value().job_id, 77U);
      const UnitStatus status = reader.read_status().value();
      const UnitWait& seen = status.waits.at(0);
      EXPECT_EQ(std::tie(seen.call, seen.team, seen.sequence_number, seen.peer),
                std::tuple("dart_bcast", 32767, 9U, 19));
      EXPECT_EQ(seen.members.to_string(), members.to_string());
      EXPECT_EQ(status.team_sequence_numbers.at(32767), 9U);
    }
  }
  EXPECT_TRUE(RecordReader(getpid()).read_status().value().waits.empty());
}

TEST(StatusPublisher, RecordIgnoresForkedChildAndIsRemoved) {
  {
    const StatusPublisher publisher(0, 1, 1, make_default_settings());
    const pid_t child = fork();
    if (child == 0) _exit(pause());
    const Process forked = find_process(child);
    EXPECT_TRUE(RecordReader(child).read_header());
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    EXPECT_TRUE(forked.inspectable && !forked.unit);
    EXPECT_TRUE(find_process(getpid()).unit);
    EXPECT_FALSE(RecordReader(child).read_status());
  }
  EXPECT_FALSE(RecordReader(getpid()).read_header());
}

TEST(StatusPublisher, HeldLocksMatchReferenceModel) {
  StatusPublisher publisher(0, 1, 1, make_default_settings());
  const RecordReader reader(getpid());
  std::set<std::pair<int, int64_t>> held;
  std::mt19937 random(1);
  for (int iteration = 1; iteration <= 20000; ++iteration) {
    const std::pair<int, int64_t> lock(random() % 4 * 10922, random() % 100 + random() % 3 * StatusRecord::kLockSlots);
    if (held.insert(lock).second) {
      publisher.record_lock_acquired(lock.first, lock.second);
    } else {
      held.erase(lock);
      publisher.record_lock_released(lock.first, lock.second);
    }
    if (iteration % 1000 != 0) continue;
    auto published = reader.read_status().value().held_locks;
    std::ranges::sort(published);
    ASSERT_TRUE(std::equal(published.begin(), published.end(), held.begin(), held.end())) << iteration;
  }
}

TEST(StatusPublisher, ReaderNeverSeesTornWait) {
  StatusPublisher publisher(0, 1, 1, make_default_settings());
  const RecordReader reader(getpid());
  const auto publish_waits = [&](const std::stop_token& stop) {
    for (int64_t i = 0; !stop.stop_requested(); ++i) {
      const StatusPublisher::Wait wait(publisher, i % 2 == 0 ? "even" : "odd",
                                       {.sequence_number = static_cast<uint64_t>(i), .tag = i});
      if (i % 1000 == 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  };
  const std::jthread first(publish_waits);
  const std::jthread second(publish_waits);
  for (int seen = 0; seen < 300;) {
    const UnitStatus status = reader.read_status().value();
    for (const UnitWait& wait : status.waits) {
      ASSERT_EQ(wait.sequence_number, static_cast<uint64_t>(wait.tag));
      ASSERT_EQ(wait.call, wait.tag % 2 == 0 ? "even" : "odd");
      ++seen;
    }
  }
}

TEST(StatusPublisher, TwoSamplesDistinguishPersistentFromNewWaits) {
  StatusPublisher publisher(0, 1, 1, make_default_settings());
  const RecordReader reader(getpid());
  std::list<StatusPublisher::Wait> waits;
  waits.emplace_back(publisher, "first", WaitReason{});
  const UnitStatus earlier = reader.read_status().value();
  UnitStatus later = reader.read_status().value();
  compare_samples(earlier, later);
  EXPECT_TRUE(later.waits.at(0).is_persistent && !later.has_progressed);

  std::this_thread::sleep_for(std::chrono::milliseconds(11));
  while (waits.size() < StatusRecord::kWaitSlots + 3) waits.emplace_back(publisher, "more", WaitReason{});
  later = reader.read_status().value();
  compare_samples(earlier, later);
  EXPECT_EQ(later.waits.size(), StatusRecord::kWaitSlots);
  EXPECT_TRUE(later.waits.at(0).is_persistent && !later.waits.at(1).is_persistent);
  EXPECT_FALSE(later.has_progressed) << "nested waits do not count as progress";

  waits.clear();
  later = reader.read_status().value();
  compare_samples(earlier, later);
  EXPECT_TRUE(later.has_progressed);
}

TEST(StatusPublisher, WarnsOnceAndAttributesTimeToPeer) {
  for (const double limit : {0.001, 0.0}) {
    Settings settings = make_default_settings();
    settings.hang_warn_seconds = limit;
    settings.profile = true;
    StatusPublisher publisher(2, 4, 1, settings);
    testing::internal::CaptureStderr();
    {
      StatusPublisher::Wait wait(publisher, "dart_recv", {.kind = WaitKind::kReceive, .peer = 3, .tag = 5});
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      wait.tick();
      wait.tick();
    }
    const std::string text = testing::internal::GetCapturedStderr();
    EXPECT_EQ(std::ranges::count(text, '\n'), limit > 0 ? 1 : 0);
    EXPECT_EQ(text.find(" s in dart_recv for a message with tag 5 from unit 3") != std::string::npos, limit > 0);
    EXPECT_GE(publisher.get_wait_ns_by_peer()[3], 2'000'000U);
    EXPECT_EQ(publisher.get_wait_ns_by_peer()[4], 0U);
  }
}

}  // namespace
}  // namespace fletch::inspect
