#include <dash/dart/if/dartx.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <format>
#include <functional>
#include <mutex>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tools/check/measurements.hpp"

namespace fletch::tool {
namespace {

using dartx::Op;
using Words = std::vector<long>;

/// 256 KiB, which is past the eager limit of MPIs.
constexpr std::size_t kLargeWordCount = 32768;

/// Each unit accesses `target` and is accessed by `origin`. Each function returns whether the caller's data was right.
struct OperationVerifier {
  dartx::TeamView all;
  int distance;
  int target = (all.rank() + distance) % all.size();
  int origin = (all.rank() + all.size() - distance) % all.size();

  static Words make_words(int unit, std::size_t count) {
    Words words(count);
    std::ranges::iota(words, unit * 1'000'003L + static_cast<long>(count));
    return words;
  }

  [[nodiscard]] bool verify_round_trip(dartx::GlobalPtr<long> remote, std::span<long> own) const {
    bool is_correct = true;
    for (const std::size_t count : {std::size_t{1}, own.size()}) {
      const Words sent = make_words(all.rank(), count);
      Words received(count);
      dartx::GlobalSpan(remote, count).put(sent);
      all.barrier();
      dartx::GlobalSpan(remote, count).get_async(received).get();
      is_correct &= received == sent && std::ranges::equal(own.first(count), make_words(origin, count));
      all.barrier();
    }
    return is_correct;
  }

  [[nodiscard]] bool verify_transfers() const {
    const dartx::Allocation<long> memory(all, kLargeWordCount);
    return verify_round_trip(memory.at(target), memory.local());
  }

  [[nodiscard]] bool verify_local_allocation() const {
    const dartx::LocalAllocation<long> memory(kLargeWordCount);
    const dartx::Allocation<dartx::GlobalPtr<long>> directory(all, 1);
    directory.local()[0] = memory.global().data();
    all.barrier();
    return verify_round_trip(directory.at(target).get(), memory.local());
  }

  [[nodiscard]] bool verify_registered_memory() const {
    Words memory(kLargeWordCount);
    dart_gptr_t first = DART_GPTR_NULL;
    dartx::check(dart_team_memregister(all.id(), memory.size(), DART_TYPE_LONG, memory.data(), &first));
    const bool is_correct = verify_round_trip(dartx::GlobalPtr<long>(first).on(target), memory);
    dartx::check(dart_team_memderegister(first));
    return is_correct;
  }

  [[nodiscard]] bool verify_strided_put() const {
    constexpr std::size_t kCount = 512;
    const dartx::Allocation<long> memory(all, 2 * kCount);
    dart_datatype_t even_words = DART_TYPE_UNDEFINED;
    dartx::check(dart_type_create_strided(DART_TYPE_LONG, 2, 1, &even_words));
    dartx::check(dart_put_blocking(memory.at(target).handle(), make_words(all.rank(), kCount).data(), kCount,
                                   DART_TYPE_LONG, even_words));
    dartx::check(dart_type_destroy(&even_words));
    all.barrier();
    Words expected;
    for (const long word : make_words(origin, kCount)) expected.insert(expected.end(), {word, 0});
    return std::ranges::equal(memory.local(), expected);
  }

  /// The owner and `origin` update the same words at the same time.
  [[nodiscard]] bool verify_atomics() const {
    constexpr long kRounds = 4;
    const dartx::Allocation<long> memory(all, 3);
    for (long round = 0; round < kRounds; ++round) {
      for (const int unit : {target, all.rank()}) {
        dartx::AtomicRef(memory.at(unit, 0)).fetch_add(1);
        dartx::AtomicRef(memory.at(unit, 1)).apply(Op::kSum, 1);
        for (long seen = 0; !dartx::AtomicRef(memory.at(unit, 2)).compare_exchange(seen, seen + 1);) {
        }
      }
    }
    memory.flush();
    all.barrier();
    return std::ranges::count(memory.local(), 2 * kRounds) == 3;
  }

  [[nodiscard]] bool verify_signals() const {
    constexpr double kTimeoutSeconds = 30;
    const dartx::Allocation<long> memory(all, kLargeWordCount);
    const dartx::Allocation<std::uint64_t> signals(all, 1);
    memory.part(target).put_signal(make_words(all.rank(), kLargeWordCount), signals.at(target), 1);
    return dartx::wait_until(signals.at(all.rank()), DARTX_CMP_EQ, 1, kTimeoutSeconds) &&
           std::ranges::equal(memory.local(), make_words(origin, kLargeWordCount));
  }

  [[nodiscard]] bool verify_messages() const {
    bool is_correct = true;
    for (const std::size_t count : {std::size_t{1}, kLargeWordCount}) {
      Words received(count);
      dartx::check(dart_sendrecv(make_words(all.rank(), count).data(), count, DART_TYPE_LONG, 0, target,
                                 received.data(), count, DART_TYPE_LONG, 0, origin));
      is_correct &= received == make_words(origin, count);
    }
    return is_correct;
  }

  [[nodiscard]] bool verify_collectives() const {
    const int root = distance % all.size();
    bool is_correct = dartx::exclusive_scan(all, 1, Op::kSum) == all.rank();
    is_correct &= dartx::allreduce_async(all, 1, Op::kSum).get() == all.size();
    for (const std::size_t count : {std::size_t{1}, kLargeWordCount}) {
      Words data = make_words(all.rank(), count);
      Words maxima(count);
      dartx::allreduce(all, data, maxima, Op::kMax);
      dartx::broadcast(all, data, root);
      is_correct &= maxima == make_words(all.size() - 1, count) && data == make_words(root, count);
    }
    return is_correct;
  }

  /// A team of at most 16 units that are spread over the job, so that the time does not grow with the job.
  [[nodiscard]] dartx::Team split_small_teams() const {
    return all.split(all.rank() % ((all.size() + 15) / 16), -all.rank());
  }

  [[nodiscard]] bool verify_subteams() const {
    const dartx::Team team = split_small_teams();
    const Words sent(team.size(), all.rank());
    Words received(team.size());
    dartx::alltoall(team, sent, received);
    Words expected;
    for (int rank = 0; rank < team.size(); ++rank) expected.push_back(team.unit_at(rank));
    return received == expected && std::ranges::is_sorted(expected, std::greater());
  }

  [[nodiscard]] bool verify_locks() const {
    const dartx::Team team = split_small_teams();
    const dartx::Allocation<long> counter(team, 1);
    dartx::Lock lock(team);
    {
      const std::scoped_lock guard(lock);
      counter.at(0).put(counter.at(0).get() + 1);
    }
    team.barrier();
    return counter.at(0).get() == team.size();
  }
};

/// Returns the error of the lowest unit that has one, or an empty string.
std::string share_first_error(dartx::TeamView all, const std::string& own_error) {
  const int unit = dartx::allreduce(all, own_error.empty() ? all.size() : all.rank(), Op::kMin);
  if (unit == all.size()) return {};
  std::array<char, 512> message{};
  own_error.copy(message.data(), message.size() - 1);
  dartx::broadcast(all, message, unit);
  return std::format("unit {}: {}", unit, message.data());
}

}  // namespace

std::vector<OperationResult> verify_operations(dartx::TeamView all) {
  using Verifier = OperationVerifier;
  constexpr auto kOperations = std::to_array<std::pair<const char*, bool (Verifier::*)() const>>({
      {"put and get", &Verifier::verify_transfers},
      {"strided put", &Verifier::verify_strided_put},
      {"local allocations", &Verifier::verify_local_allocation},
      {"registered memory", &Verifier::verify_registered_memory},
      {"atomics", &Verifier::verify_atomics},
      {"signals", &Verifier::verify_signals},
      {"messages", &Verifier::verify_messages},
      {"collectives", &Verifier::verify_collectives},
      {"subteams", &Verifier::verify_subteams},
      {"locks", &Verifier::verify_locks},
  });
  std::vector<OperationResult> results;
  for (const auto& [name, verify] : kOperations) {
    std::string error;
    // With ranks in blocks, the first distance mostly stays on the node, and the second leaves it.
    for (const int distance : {1, all.size() / 2}) {
      try {
        const Verifier verifier{all, distance};
        if (!(verifier.*verify)()) error = std::format("wrong data, with unit {} as the target", verifier.target);
      } catch (const dartx::Error& failure) {
        error = failure.what();
      }
      error = share_first_error(all, error);
      if (!error.empty()) break;
    }
    results.push_back({name, error});
  }
  return results;
}

}  // namespace fletch::tool
