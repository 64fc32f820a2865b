// Benchmarks the inspector on a synthetic job of 22,400 ranks, and the cost of updating the status record.
#include <random>

#include "bench/support/harness.hpp"
#include "dart-base/src/diagnostics/status_publisher.hpp"
#include "tools/inspect/diagnosis.hpp"
#include "tools/inspect/stack_tree.hpp"

namespace fletch::inspect {
namespace {

using bench::repeat;
using bench::require;
using bench::Trial;

constexpr int kNodes = 400;
constexpr int kRanksPerNode = 56;
constexpr int kRanks = kNodes * kRanksPerNode;

Rank make_synthetic_rank(int id) {
  Rank rank;
  rank.rank = rank.pid = id;
  rank.size = kRanks;
  rank.host = std::to_string(id / kRanksPerNode);
  rank.identity = std::to_string(id);
  return rank;
}

/// Stacks of 32 frames that branch randomly at every fourth frame, which gives 256 distinct stacks.
std::vector<std::string> make_synthetic_responses(std::mt19937& random) {
  constexpr int kDepth = 32;
  std::vector<std::string> responses;
  for (int node = 0; node < kNodes; ++node) {
    Report report;
    for (int frame = 0; frame < 2 * kDepth; ++frame) {
      report.frames.push_back(
          {"solver::Multigrid<double>::step" + std::to_string(frame), "/src/solver.cpp", frame, "app"});
    }
    for (int local = 0; local < kRanksPerNode; ++local) {
      Stack& stack = report.ranks.emplace_back(make_synthetic_rank(node * kRanksPerNode + local)).stacks.emplace_back();
      for (int depth = 0; depth < kDepth; ++depth) {
        stack.push_back(2 * depth + (depth % 4 == 3 ? static_cast<int>(random() % 2) : 0));
      }
    }
    responses.push_back(encode_json(report));
  }
  return responses;
}

void merge_stacks(Trial& trial) {
  std::mt19937 random(1);
  std::vector<std::string> responses;
  const auto merge_and_format = [&](size_t) {
    std::vector<Report> reports;
    reports.reserve(responses.size());
    for (const std::string& response : responses) reports.push_back(decode_report(response));
    Report merged = merge_reports(std::move(reports));
    const std::vector<Job> jobs = group_into_jobs(std::move(merged.ranks));
    const StackTree tree(jobs.at(0).ranks, merged.frames, StackTree::Detail::kProgram);
    require(tree.to_text().starts_with("ranks 0-22399 (22400)\n"), "the tree contains every rank");
  };
  trial.compare({.run = merge_and_format,
                 .target = 1.0,
                 .prepare = [&](size_t) { responses = make_synthetic_responses(random); },
                 .count = 1});
}

void explain_ring(Trial& trial) {
  Job job;
  for (int id = 0; id < kRanks; ++id) {
    UnitWait wait{.kind = WaitKind::kReceive, .call = "dart_recv", .peer = (id + 1) % kRanks, .is_persistent = true};
    job.ranks.emplace_back(make_synthetic_rank(id)).status = UnitStatus{.waits = {std::move(wait)}};
  }
  trial.compare({.run = repeat([&](size_t) { require(diagnose(job, 1).verdict == "deadlock", "the ring is found"); })});
}

void record_lock(Trial& trial) {
  StatusPublisher publisher(0, 1, 1, make_default_settings());
  trial.compare({.run = repeat([&](size_t i) {
                   publisher.record_lock_acquired(3, static_cast<int64_t>(i % 8));
                   publisher.record_lock_released(3, static_cast<int64_t>(i % 8));
                 })});
}

void record_wait(Trial& trial) {
  StatusPublisher publisher(0, 1, 1, make_default_settings());
  trial.compare({.run = repeat([&](size_t i) {
                   const StatusPublisher::Wait wait(publisher, "dart_barrier",
                                                    {.kind = WaitKind::kCollective, .sequence_number = i});
                 })});
}

}  // namespace
}  // namespace fletch::inspect

int main(int argc, char** argv) {
  fletch::bench::register_case("stack/merge_22400", fletch::inspect::merge_stacks);
  fletch::bench::register_case("why/ring_22400", fletch::inspect::explain_ring);
  fletch::bench::register_case("status/lock_taken_and_released", fletch::inspect::record_lock);
  fletch::bench::register_case("status/wait", fletch::inspect::record_wait);
  return fletch::bench::run_benchmarks(argc, argv);
}
