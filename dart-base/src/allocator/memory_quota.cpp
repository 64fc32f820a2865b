#include "dart-base/src/allocator/memory_quota.hpp"

#include <dash/dart/if/dartx.h>

#include <algorithm>
#include <cstdint>
#include <format>
#include <tuple>
#include <utility>

#include "dart-base/src/os/pages.hpp"
#include "dart-base/src/util/error.hpp"

namespace fletch {
namespace {

bool try_add_up_to(std::atomic<std::size_t>& counter, std::size_t bytes, std::size_t limit) {
  std::size_t before = counter.load();
  do {
    if (before + bytes > limit) return false;
  } while (!counter.compare_exchange_weak(before, before + bytes));
  return true;
}

/// Announces pages that are about to be committed, which the kernel's statistics do not show yet.
class PendingCommit {
 public:
  PendingCommit(std::atomic<std::size_t>& counter, std::size_t bytes)
      : counter_(counter), bytes_(bytes), total_bytes_(counter += bytes) {}
  PendingCommit(const PendingCommit&) = delete;
  PendingCommit& operator=(const PendingCommit&) = delete;
  ~PendingCommit() { counter_ -= bytes_; }

  void complete(std::size_t bytes) {
    counter_ -= bytes;
    bytes_ -= bytes;
  }

  /// Throws unless `available` bytes hold these pages and those that other units had announced before.
  void require_available(std::size_t available, const std::string& source) const {
    if (total_bytes_ <= available) return;
    fail(DART_ERR_NOMEM, "cannot commit {} bytes: available={} ({}), requested by other units={}", bytes_, available,
         source, total_bytes_ - bytes_);
  }

 private:
  std::atomic<std::size_t>& counter_;
  std::size_t bytes_;
  std::size_t total_bytes_;
};

}  // namespace

MemoryEnvironment read_memory_environment(std::size_t local_unit_count) {
  const NumaPolicy policy = make_numa_policy(DARTX_NUMA_LOCAL);
  return {.limit = get_memory_limit(),
          .default_policy = policy,
          .confining_numa_nodes = get_confining_numa_nodes(policy),
          .is_overcommit_strict = is_overcommit_strict(),
          .max_page_size = get_max_shared_page_size(),
          .local_unit_count = local_unit_count};
}

MemoryQuota::MemoryQuota(SharedState& shared, MemoryEnvironment environment)
    : shared_(shared), environment_(std::move(environment)) {
  const std::vector<int>& nodes = environment_.confining_numa_nodes;
  if (nodes.empty()) return;
  confined_bytes_ = &shared_.confined_bytes[get_counter_index(nodes.front())][get_counter_index(nodes.back())];
  confined_limit_ = get_available_numa_bytes(nodes, environment_.root);
}

std::size_t MemoryQuota::get_counter_index(int node) { return std::min<std::size_t>(node, kCountedNumaNodes - 1); }

bool MemoryQuota::try_reserve(std::size_t bytes) {
  if (confined_bytes_ != nullptr && !try_add_up_to(*confined_bytes_, bytes, confined_limit_)) return false;
  if (try_add_up_to(shared_.charged_bytes, bytes, environment_.limit.bytes)) return true;
  if (confined_bytes_ != nullptr) *confined_bytes_ -= bytes;
  return false;
}

void MemoryQuota::release(std::size_t bytes) {
  shared_.charged_bytes -= bytes;
  if (confined_bytes_ != nullptr) *confined_bytes_ -= bytes;
}

void MemoryQuota::fail_over_limit(std::size_t bytes) const {
  const char* note = may_decommit() ? "" : "; freed pages stay allocated to their heap, since MPI may have pinned them";
  if (confined_bytes_ != nullptr && *confined_bytes_ + bytes > confined_limit_) {
    fail(DART_ERR_NOMEM,
         "allocation of {} bytes exceeds NUMA nodes {}: allocated={}, limit={} (cpuset.mems or numactl --membind){}",
         bytes, environment_.confining_numa_nodes, confined_bytes_->load(), confined_limit_, note);
  }
  fail(DART_ERR_NOMEM, "allocation of {} bytes exceeds the node memory limit: allocated={}, limit={} ({}){}", bytes,
       get_charged_bytes(), environment_.limit.bytes, environment_.limit.source, note);
}

void MemoryQuota::commit_if_required(std::byte* base, std::span<const OffsetRange> pages,
                                     std::optional<int> placement) {
  const int node = placement.value_or(DARTX_NUMA_LOCAL);
  const bool is_confined = node >= 0 && !get_confining_numa_nodes(make_numa_policy(node)).empty();
  if (!is_confined && !environment_.is_overcommit_strict) return;

  PendingCommit on_host(shared_.committing_bytes, sum_range_sizes(pages));
  PendingCommit on_node(shared_.committing_bytes_by_node[get_counter_index(std::max(node, 0))],
                        is_confined ? sum_range_sizes(pages) : 0);
  if (environment_.is_overcommit_strict) {
    on_host.require_available(get_committable_bytes(environment_.root), "CommitLimit, vm.overcommit_memory=2");
  }
  if (is_confined) {
    on_node.require_available(get_available_numa_bytes({&node, 1}, environment_.root), std::format("numa={}", node));
  }
  constexpr std::size_t kStepBytes = 2 * kMiB;
  for (const OffsetRange range : pages) {
    for (std::size_t offset = range.begin; offset < range.end; offset += kStepBytes) {
      const OffsetRange step = range.intersect({offset, offset + kStepBytes});
      if (!populate_pages(step.to_span(base))) {
        // No process can have pinned pages that were never allocated.
        for (const OffsetRange unused : pages) std::ignore = decommit_pages(unused.to_span(base));
        fail(DART_ERR_NOMEM, "the kernel refused to commit {} bytes", sum_range_sizes(pages));
      }
      on_host.complete(step.size());
      on_node.complete(is_confined ? step.size() : 0);
    }
  }
}

}  // namespace fletch
