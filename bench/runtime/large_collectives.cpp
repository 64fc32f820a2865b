#include <algorithm>
#include <format>
#include <memory>
#include <optional>
#include <vector>

#include "bench/runtime/cases.hpp"

namespace fletch::bench {
namespace {

using Word = std::uint64_t;

/// Words from malloc or in global memory, `offset` words past the start of the allocation.
class CollectiveBuffer {
 public:
  CollectiveBuffer(std::size_t count, bool is_global, std::size_t offset = 0) {
    if (is_global) {
      data_ = global_.emplace((count + offset) * sizeof(Word)).local() + offset;
    } else {
      private_.resize(count + offset);
      data_ = private_.data() + offset;
    }
  }

  [[nodiscard]] Word* data() const { return data_; }

 private:
  std::optional<Allocation> global_;
  std::vector<Word> private_;
  Word* data_;
};

/// A collective on buffers that `write_input(stamp)` fills, and whose result `is_result_correct(stamp)` checks.
struct LargeCollective {
  std::function<void(Word)> write_input;
  std::function<bool(Word)> is_result_correct;
  std::function<int()> run_dart;
  const char* mpi_name;
  std::function<int()> run_mpi;
};

/// Every call gets newly written input, as in an application; otherwise the readers' caches would still hold it.
void compare_large_collective(Trial& trial, const LargeCollective& collective, double target) {
  Word stamp = 0;
  const auto make_variant = [&](const char* name, const std::function<int()>& call, double variant_target) {
    const auto time_calls = [&](std::size_t count) {
      double seconds = 0;
      for (std::size_t index = 0; index < count; ++index) {
        collective.write_input(stamp = next_stamp());
        check_status(dart_barrier(DART_TEAM_ALL));
        const double start = get_seconds();
        check_status(call());
        seconds += get_seconds() - start;
      }
      return seconds;
    };
    const auto check = [&](std::size_t) { require(collective.is_result_correct(stamp), "the result is wrong"); };
    return Variant{.name = name, .target = variant_target, .check = check, .timed = time_calls};
  };
  trial.compare(make_variant("", collective.run_dart, 0),
                {make_variant(collective.mpi_name, collective.run_mpi, target)});
}

void write_sequence(Word* words, std::size_t count, Word first) {
  for (std::size_t index = 0; index < count; ++index) words[index] = first + index;
}

bool has_sequence(const Word* words, std::size_t count, Word first, Word step = 1) {
  for (std::size_t index = 0; index < count; ++index) {
    if (words[index] != first + index * step) return false;
  }
  return true;
}

struct LargeCase {
  std::size_t count;  // Of words in the message, or for each pair of units.
  bool is_global;
  std::size_t offset;
  double target;
};

void compare_large_allreduce(Trial& trial, const LargeCase& spec) {
  const CollectiveBuffer in(spec.count, spec.is_global);
  const CollectiveBuffer out(spec.count, spec.is_global, spec.offset);
  const Word units = get_unit_count();
  compare_large_collective(
      trial,
      {[&](Word stamp) { write_sequence(in.data(), spec.count, stamp + get_rank()); },
       [&](Word stamp) { return has_sequence(out.data(), spec.count, stamp * units + units * (units - 1) / 2, units); },
       [&] { return dart_allreduce(in.data(), out.data(), spec.count, kWordType, DART_OP_SUM, DART_TEAM_ALL); },
       "MPI_Allreduce",
       [&] {
         return MPI_Allreduce(in.data(), out.data(), static_cast<int>(spec.count), MPI_UINT64_T, MPI_SUM,
                              MPI_COMM_WORLD);
       }},
      spec.target);
}

void compare_large_broadcast(Trial& trial, const LargeCase& spec) {
  const CollectiveBuffer buffer(spec.count + spec.offset, spec.is_global);
  Word* data = buffer.data() + (get_rank() == 0 ? 0 : spec.offset);
  compare_large_collective(
      trial,
      {[&](Word stamp) { write_sequence(data, get_rank() == 0 ? spec.count : 0, stamp); },
       [&](Word stamp) { return has_sequence(data, spec.count, stamp); },
       [&] { return dart_bcast(data, spec.count, kWordType, 0, DART_TEAM_ALL); }, "MPI_Bcast",
       [&] { return MPI_Bcast(data, static_cast<int>(spec.count), MPI_UINT64_T, 0, MPI_COMM_WORLD); }},
      spec.target);
}

/// An allgather if `is_personalized` is false.
void compare_large_exchange(Trial& trial, const LargeCase& spec, bool is_personalized) {
  const std::size_t units = get_unit_count();
  const std::size_t send_count = spec.count * (is_personalized ? units : 1);
  const CollectiveBuffer in(send_count, spec.is_global);
  const CollectiveBuffer out(spec.count * units, spec.is_global, spec.offset);
  const auto is_result_correct = [&](Word stamp) {
    for (std::size_t sender = 0; sender < units; ++sender) {
      const Word first = stamp + sender + (is_personalized ? get_rank() * spec.count : 0);
      if (!has_sequence(out.data() + sender * spec.count, spec.count, first)) return false;
    }
    return true;
  };
  const auto dart_call = is_personalized ? dart_alltoall : dart_allgather;
  const auto mpi_call = is_personalized ? MPI_Alltoall : MPI_Allgather;
  const int count = static_cast<int>(spec.count);
  compare_large_collective(
      trial,
      {[&](Word stamp) { write_sequence(in.data(), send_count, stamp + get_rank()); }, is_result_correct,
       [&] { return dart_call(in.data(), out.data(), spec.count, kWordType, DART_TEAM_ALL); },
       is_personalized ? "MPI_Alltoall" : "MPI_Allgather",
       [&] { return mpi_call(in.data(), count, MPI_UINT64_T, out.data(), count, MPI_UINT64_T, MPI_COMM_WORLD); }},
      spec.target);
}

/// Unit 0 sends 80 MB to unit 1, and the other pairs exchange nothing.
void compare_skewed_alltoallv(Trial& trial) {
  constexpr std::size_t kCount = 10'000'000;
  std::vector<std::size_t> send_counts(get_unit_count());
  std::vector<std::size_t> receive_counts(get_unit_count());
  const std::vector<std::size_t> displacements(get_unit_count());
  send_counts[1] = get_rank() == 0 ? kCount : 0;
  receive_counts[0] = get_rank() == 1 ? kCount : 0;
  const std::vector<int> mpi_send_counts(send_counts.begin(), send_counts.end());
  const std::vector<int> mpi_receive_counts(receive_counts.begin(), receive_counts.end());
  const std::vector<int> mpi_displacements(get_unit_count());
  const CollectiveBuffer in(send_counts[1] + 1, false);
  const CollectiveBuffer out(receive_counts[0] + 1, false);
  compare_large_collective(
      trial,
      {[&](Word stamp) { write_sequence(in.data(), send_counts[1], stamp); },
       [&](Word stamp) { return has_sequence(out.data(), receive_counts[0], stamp); },
       [&] {
         return dartx_alltoallv(in.data(), send_counts.data(), displacements.data(), kWordType, out.data(),
                                receive_counts.data(), displacements.data(), DART_TEAM_ALL);
       },
       "MPI_Alltoallv",
       [&] {
         return MPI_Alltoallv(in.data(), mpi_send_counts.data(), mpi_displacements.data(), MPI_UINT64_T, out.data(),
                              mpi_receive_counts.data(), mpi_displacements.data(), MPI_UINT64_T, MPI_COMM_WORLD);
       }},
      1);
}

struct LargeTargets {
  double allreduce = 0;
  double broadcast = 0;
  double alltoall = 0;
};

void add_large_cases(const char* size_name, std::size_t bytes, bool is_global, std::size_t offset,
                     LargeTargets targets) {
  const auto add = [&](const char* call, double target, auto compare) {
    const LargeCase spec{bytes / sizeof(Word), is_global, offset, target};
    register_case(std::format("large/{}_{}_{}", call, size_name, is_global ? "global" : "malloc"),
                  [=](Trial& trial) { compare(trial, spec); });
  };
  add("allreduce", targets.allreduce, compare_large_allreduce);
  add("bcast", targets.broadcast, compare_large_broadcast);
  add("alltoall", targets.alltoall,
      [](Trial& trial, const LargeCase& spec) { compare_large_exchange(trial, spec, true); });
  add("allgather", 0, [](Trial& trial, const LargeCase& spec) { compare_large_exchange(trial, spec, false); });
}

}  // namespace

void add_large_collective_cases() {
  if (get_unit_count() == 1) return;
  if (is_single_node() && (!is_oversubscribed() || get_unit_count() >= 32)) {
    register_case("large/alltoallv_one_pair_80MB", compare_skewed_alltoallv);
  }
  if (is_oversubscribed()) return;
  add_large_cases("1MiB", kMiB, false, 0, is_single_node() ? LargeTargets{0.4, 0.6, 0.8} : LargeTargets{1.1, 1.1, 1.1});
  // Sizes and alignments without a target, which show whether the others are special.
  add_large_cases("70kB_unaligned", 70'008, false, 1, {});
  add_large_cases("5MB_unaligned", 5'000'008, false, 3, {});
  if (!is_single_node()) return;
  add_large_cases("1MiB", kMiB, true, 0, {0.4, 0.5, 0.5});
  add_large_cases("200B", 200, false, 0, {});
  add_large_cases("9kB_unaligned", 9'000, false, 5, {});
  add_large_cases("300kB_unaligned", 300'008, true, 1, {});
}

}  // namespace fletch::bench
