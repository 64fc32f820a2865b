#include <dash/dart/if/dartx.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <span>
#include <thread>

#include "dart-mpi/src/api/companion.hpp"
#include "tools/check/measurements.hpp"

namespace fletch::tool {
namespace {

enum ProbeWord { kHasLeftMpi, kAcknowledgment, kWarmUp, kProbeWordCount };

/// Sleeps outside MPI until the origin has written the acknowledgment. Returns false on timeout.
bool sleep_until_acknowledged(std::span<long> words) {
  constexpr std::chrono::milliseconds kTimeout(1000);
  constexpr std::chrono::milliseconds kPollInterval(2);
  std::atomic_ref(words[kHasLeftMpi]).store(1);
  // Counts sleeps instead of time, so that a busy machine gets longer.
  for (auto remaining = kTimeout / kPollInterval; remaining > 0; --remaining) {
    if (std::atomic_ref(words[kAcknowledgment]).load() != 0) return true;
    std::this_thread::sleep_for(kPollInterval);
  }
  return false;
}

/// Whether a get and then `write` complete on every target while it is outside MPI. The target itself observes that, so
/// the answer needs no threshold on the origin's time. The leaders of even nodes access those of odd nodes.
template <typename Write>
bool completes_while_target_sleeps(const NodeTeams& teams, Write write) {
  const dartx::Allocation<long> words(teams.all, kProbeWordCount);
  const auto node =
      static_cast<std::size_t>(std::ranges::find(teams.leaders, teams.all.rank()) - teams.leaders.begin());
  const bool is_leader = node < teams.leaders.size();
  const bool is_origin = is_leader && node % 2 == 0;
  const int target = teams.leaders[node + 1 < teams.leaders.size() ? node + 1 : 1];
  if (is_origin) write(words.at(target, kWarmUp));  // Connecting needs the target on any network.
  if (is_origin) static_cast<void>(words.at(target, kWarmUp).get());
  teams.all.barrier();
  if (is_origin) {
    while (words.at(target, kHasLeftMpi).get() == 0) std::this_thread::yield();
    write(words.at(target, kAcknowledgment));
  }
  const bool has_completed = !is_leader || is_origin || sleep_until_acknowledged(words.local());
  return dartx::allreduce(teams.all, has_completed ? 1 : 0, dartx::Op::kMin) != 0;
}

}  // namespace

RemoteAccess probe_remote_access(const NodeTeams& teams) {
  const auto put = [](dartx::GlobalPtr<long> word) { word.put(1); };
  const auto add = [](dartx::GlobalPtr<long> word) { dartx::AtomicRef(word).fetch_add(1); };
  RemoteAccess access;
  access.has_asynchronous_transfers = completes_while_target_sleeps(teams, put);
  if (!access.has_asynchronous_transfers) return access;
  access.has_asynchronous_atomics = completes_while_target_sleeps(teams, add);
  dartx::check(dartx_private_stop_progress_thread());
  access.has_rdma_transfers = completes_while_target_sleeps(teams, put);
  return access;
}

}  // namespace fletch::tool
