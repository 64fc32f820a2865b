// One-sided operations across nodes. The first unit is the origin and the last is the target, which waits in its own
// library's barrier.

#include <algorithm>
#include <numeric>
#include <random>

#include "bench/runtime/cases.hpp"

namespace fletch::bench {
namespace {

constexpr std::size_t kTableWords = kMiB / sizeof(std::uint64_t);

enum class Access { kPut, kGet, kAccumulate, kFetchAndAdd };

/// One round: `pieces` accesses of `words` each, at distinct random offsets, and then one flush.
struct AccessPattern {
  Access access;
  std::size_t pieces;
  std::size_t words;
  double target;
};

class DartBackend {
 public:
  explicit DartBackend(int target) : target_(target) {}
  [[nodiscard]] std::uint64_t* local() const { return memory_.local(); }

  void start(Access access, std::uint64_t* buffer, std::size_t word_index, std::size_t words) const {
    const dart_gptr_t remote = memory_.at(target_, word_index * sizeof *buffer);
    switch (access) {
      case Access::kPut:
        return check_status(dart_put(remote, buffer, words, kWordType, kWordType));
      case Access::kGet:
        return check_status(dart_get(buffer, remote, words, kWordType, kWordType));
      case Access::kAccumulate:
        return check_status(dart_accumulate(remote, buffer, words, kWordType, DART_OP_SUM));
      case Access::kFetchAndAdd:
        return check_status(dart_fetch_and_op(remote, buffer, buffer + 1, kWordType, DART_OP_SUM));
    }
  }
  void flush() const { check_status(dart_flush(memory_.at(target_))); }
  static void barrier() { check_status(dart_barrier(DART_TEAM_ALL)); }

 private:
  int target_;
  Allocation memory_{kMiB};
};

class MpiBackend {
 public:
  MpiBackend(int target, WindowKind kind) : target_(target), window_(kMiB, kind) {}
  [[nodiscard]] std::uint64_t* local() const { return window_.local(); }

  void start(Access access, std::uint64_t* buffer, std::size_t word_index, std::size_t words) const {
    const MPI_Aint remote = window_.base(target_) + static_cast<MPI_Aint>(word_index * sizeof *buffer);
    const int size = static_cast<int>(words);
    switch (access) {
      case Access::kPut:
        return check_status(MPI_Put(buffer, size, MPI_UINT64_T, target_, remote, size, MPI_UINT64_T, window_));
      case Access::kGet:
        return check_status(MPI_Get(buffer, size, MPI_UINT64_T, target_, remote, size, MPI_UINT64_T, window_));
      case Access::kAccumulate:
        return check_status(
            MPI_Accumulate(buffer, size, MPI_UINT64_T, target_, remote, size, MPI_UINT64_T, MPI_SUM, window_));
      case Access::kFetchAndAdd:
        return check_status(MPI_Fetch_and_op(buffer, buffer + 1, MPI_UINT64_T, target_, remote, MPI_SUM, window_));
    }
  }
  void flush() const { MPI_Win_flush(target_, window_); }
  static void barrier() { MPI_Barrier(MPI_COMM_WORLD); }

 private:
  int target_;
  Window window_;
};

/// Generates a case's data before each batch, and verifies it afterwards.
class Workload {
 public:
  explicit Workload(const AccessPattern& pattern) : pattern_(pattern), block_indices_(kTableWords / pattern.words) {
    std::ranges::iota(block_indices_, 0);
  }

  template <typename Backend>
  Variant make_variant(const Backend& backend, const std::string& name, double target) {
    auto run = [this, &backend](std::size_t count) {
      for (std::size_t round = 0; is_origin_ && round < count; ++round) {
        for (std::size_t piece = 0; piece < pattern_.pieces; ++piece) {
          backend.start(pattern_.access, buffer_.data() + piece * pattern_.words,
                        block_indices_[piece] * pattern_.words, pattern_.words);
        }
        backend.flush();
      }
      Backend::barrier();
    };
    return {.name = name,
            .run = run,
            .target = target,
            .prepare = [this, &backend](std::size_t) { prepare(backend.local()); },
            .check = [this, &backend](std::size_t count) { check(backend.local(), count); }};
  }

 private:
  [[nodiscard]] std::uint64_t get_table_value(std::size_t word) const { return stamp_ + 3 * word; }
  [[nodiscard]] std::uint64_t get_buffer_value(std::size_t word) const { return 7 * stamp_ + word; }

  void prepare(std::uint64_t* table) {
    stamp_ = next_stamp();
    std::minstd_rand random(stamp_);
    for (std::size_t piece = 0; piece < pattern_.pieces; ++piece) {
      std::swap(block_indices_[piece], block_indices_[piece + random() % (block_indices_.size() - piece)]);
    }
    for_each_word([&](std::size_t origin_index, std::size_t target_index) {
      buffer_.data()[origin_index] = get_buffer_value(origin_index);
      table[target_index] = get_table_value(target_index);
    });
  }

  void check(const std::uint64_t* table, std::size_t count) const {
    for_each_word([&](std::size_t origin_index, std::size_t target_index) {
      const std::uint64_t sum = get_table_value(target_index) + count * get_buffer_value(origin_index);
      if (pattern_.access == Access::kGet) {
        require(!is_origin_ || buffer_.data()[origin_index] == get_table_value(target_index),
                "get: the value read differs from the target's memory");
      } else if (is_target_) {
        require(table[target_index] == (pattern_.access == Access::kPut ? get_buffer_value(origin_index) : sum),
                "put or accumulate: the target's memory differs from the expected value");
      } else if (is_origin_ && pattern_.access == Access::kFetchAndAdd) {
        require(buffer_.data()[1] == sum - get_buffer_value(origin_index),
                "fetch-and-add: the fetched value differs from the expected counter value");
      }
    });
  }

  template <typename Visit>
  void for_each_word(Visit visit) const {
    for (std::size_t origin_index = 0; origin_index < pattern_.pieces * pattern_.words; ++origin_index) {
      visit(origin_index,
            block_indices_[origin_index / pattern_.words] * pattern_.words + origin_index % pattern_.words);
    }
  }

  AccessPattern pattern_;
  std::vector<std::size_t> block_indices_;
  Buffer buffer_{kMiB};
  std::uint64_t stamp_ = 0;
  bool is_origin_ = get_rank() == 0;
  bool is_target_ = get_rank() == get_unit_count() - 1;
};

void add_access_case(const std::string& name, const AccessPattern& pattern) {
  register_case(name, [pattern](Trial& trial) {
    const int target = get_unit_count() - 1;
    const DartBackend dart(target);
    const MpiBackend allocated(target, WindowKind::kAllocated);
    const MpiBackend dynamic(target, WindowKind::kDynamic);
    const MpiBackend created(target, WindowKind::kCreated);
    Workload workload(pattern);

    std::vector<Variant> references{workload.make_variant(allocated, "MPI, allocated window", pattern.target)};
    if (pattern.pieces == 1) {
      // The best kind of window differs between networks, and a small get must match it.
      const double target_ratio = pattern.access == Access::kGet ? pattern.target : 0;
      references.push_back(workload.make_variant(dynamic, "MPI, dynamic window", target_ratio));
      references.push_back(workload.make_variant(created, "MPI, created window", target_ratio));
    }
    trial.compare(workload.make_variant(dart, "", 0), references);
  });
}

}  // namespace

void add_network_memory_cases() {
  constexpr std::size_t kScattered = 2000;
  add_access_case("rma/put_8B", {Access::kPut, 1, 1, 1.1});
  add_access_case("rma/get_8B", {Access::kGet, 1, 1, 1.1});
  add_access_case("rma/fetch_and_add", {Access::kFetchAndAdd, 1, 1, 1.1});
  add_access_case("rma/put_1MiB", {Access::kPut, 1, kTableWords, 1.1});
  add_access_case("rma/get_1MiB", {Access::kGet, 1, kTableWords, 0});
  add_access_case("scattered/2000_accumulates", {Access::kAccumulate, kScattered, 1, 0.01});
  add_access_case("scattered/2000_puts", {Access::kPut, kScattered, 1, 0.01});
  add_access_case("scattered/2000_gets", {Access::kGet, kScattered, 1, 0.01});
}

}  // namespace fletch::bench
