#include <mpi.h>
#include <dash/dart/if/dartx.hpp>

#include <algorithm>
#include <chrono>
#include <format>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dart-mpi/src/mpi/handles.hpp"
#include "tools/check/measurements.hpp"

namespace fletch::tool {
namespace {

using TimedOperation = std::function<void()>;

/// Times batches of an operation on unit 0. The other units wait in the same library as the operation uses.
class BatchTimer {
 public:
  BatchTimer(dartx::TeamView all, TimedOperation operation, TimedOperation barrier)
      : all_(all), operation_(std::move(operation)), barrier_(std::move(barrier)) {
    constexpr double kMinBatchSeconds = 0.001;
    constexpr int kMaxBatchSize = 4096;
    time_batch();  // Connects.
    while (batch_size_ < kMaxBatchSize && time_batch() < kMinBatchSeconds) batch_size_ *= 4;
  }

  void add_sample() { samples_.push_back(time_batch() / batch_size_); }
  [[nodiscard]] double compute_median() {
    std::ranges::sort(samples_);
    return samples_[samples_.size() / 2];
  }

 private:
  double time_batch() {
    barrier_();
    const auto start = std::chrono::steady_clock::now();
    for (int index = 0; index < batch_size_; ++index) operation_();
    double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    barrier_();
    dartx::broadcast(all_, seconds, 0);
    return seconds;
  }

  dartx::TeamView all_;
  TimedOperation operation_;
  TimedOperation barrier_;
  int batch_size_ = 1;
  std::vector<double> samples_;
};

class LatencyComparison {
 public:
  explicit LatencyComparison(dartx::TeamView all) : all_(all), words_(all, 2) {
    check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, comm_.out()), "MPI_Comm_dup");
    MPI_Comm_set_errhandler(comm_.get(), MPI_ERRORS_RETURN);
    constexpr int kWindowBytes = 64;
    void* base = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    const int code = MPI_Win_allocate(kWindowBytes, sizeof(long), MPI_INFO_NULL, comm_.get(), &base, &window);
    if (dartx::allreduce(all, code == MPI_SUCCESS ? 1 : 0, dartx::Op::kMin) == 0) return;
    window_ = Win(window);
    MPI_Win_lock_all(0, window);
  }
  LatencyComparison(const LatencyComparison&) = delete;
  LatencyComparison& operator=(const LatencyComparison&) = delete;
  ~LatencyComparison() {
    if (window_) MPI_Win_unlock_all(window_.get());
  }

  void compare_collectives() {
    compare("barrier", [&] { all_.barrier(); }, [&] { MPI_Barrier(comm_.get()); });
    compare(
        "allreduce", [&] { result_ = dartx::allreduce(all_, operand_, dartx::Op::kSum); },
        [&] { MPI_Allreduce(&operand_, &result_, 1, MPI_LONG, MPI_SUM, comm_.get()); });
  }

  /// Operations from unit 0 on `target`.
  void compare_one_sided(int target, const char* distance) {
    const auto add = [&](const char* name, const auto& fletch_operation, const auto& start_mpi_operation) {
      const TimedOperation mpi_operation = [&] {
        if (all_.rank() != 0) return;
        start_mpi_operation();
        MPI_Win_flush(target, window_.get());
      };
      const auto run_on_origin = [&] {
        if (all_.rank() == 0) fletch_operation();
      };
      compare(std::format("{}, {}", name, distance), run_on_origin, window_ ? mpi_operation : nullptr);
    };
    const dartx::GlobalPtr<long> word = words_.at(target);
    add(
        "get", [&] { result_ = word.get(); },
        [&] { MPI_Get(&result_, 1, MPI_LONG, target, 0, 1, MPI_LONG, window_.get()); });
    add(
        "put", [&] { word.put(operand_); },
        [&] { MPI_Put(&operand_, 1, MPI_LONG, target, 0, 1, MPI_LONG, window_.get()); });
    add(
        "fetch and add", [&] { result_ = dartx::AtomicRef(word + 1).fetch_add(operand_); },
        [&] { MPI_Fetch_and_op(&operand_, &result_, MPI_LONG, target, 1, MPI_SUM, window_.get()); });
  }

  [[nodiscard]] const std::vector<Latency>& latencies() const { return latencies_; }

 private:
  /// Alternates between the two, since a machine's speed drifts.
  void compare(const std::string& name, const TimedOperation& fletch_operation, const TimedOperation& mpi_operation) {
    constexpr int kSampleCount = 3;
    std::vector<BatchTimer> timers;
    timers.emplace_back(all_, fletch_operation, [&] { all_.barrier(); });
    if (mpi_operation) timers.emplace_back(all_, mpi_operation, [&] { MPI_Barrier(comm_.get()); });
    for (int sample = 0; sample < kSampleCount; ++sample) {
      for (BatchTimer& timer : timers) timer.add_sample();
    }
    latencies_.push_back({name, timers.front().compute_median(), std::nullopt});
    if (mpi_operation) latencies_.back().mpi_seconds = timers.back().compute_median();
  }

  dartx::TeamView all_;
  dartx::Allocation<long> words_;
  Comm comm_;
  Win window_;
  long operand_ = 1;
  long result_ = 0;
  std::vector<Latency> latencies_;
};

}  // namespace

std::vector<Latency> measure_latencies(const NodeTeams& teams) {
  if (teams.all.size() == 1) return {};
  int local_peer = teams.node.size() > 1 ? teams.node.unit_at(1) : -1;
  dartx::broadcast(teams.all, local_peer, 0);
  LatencyComparison comparison(teams.all);
  comparison.compare_collectives();
  if (local_peer >= 0) comparison.compare_one_sided(local_peer, "same node");
  if (teams.leaders.size() > 1) comparison.compare_one_sided(teams.leaders[1], "other node");
  return comparison.latencies();
}

}  // namespace fletch::tool
