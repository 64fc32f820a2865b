// Parallel quicksort. A team agrees on a pivot, sends each key to its lower or upper half, and splits into the halves.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "common.hpp"

namespace examples {

using Keys = std::vector<std::uint64_t>;

constexpr std::size_t kSampleCount = 64;

/// Evenly spaced keys of a sorted sequence.
inline Keys sample_keys(const Keys& sorted) {
  Keys samples(kSampleCount);
  for (std::size_t i = 0; i < kSampleCount && !sorted.empty(); ++i) {
    samples[i] = sorted[(2 * i + 1) * sorted.size() / (2 * kSampleCount)];
  }
  return samples;
}

/// The number of keys to send to each rank, given all units' `samples`. The caller sends to one rank in each half.
inline std::vector<std::size_t> compute_send_counts(const Keys& sorted, Keys samples, int rank, int unit_count) {
  const int lower_size = unit_count / 2;
  const auto pivot = samples.begin() + lower_size * kSampleCount;
  std::nth_element(samples.begin(), pivot, samples.end());
  const std::size_t below_pivot_count = std::lower_bound(sorted.begin(), sorted.end(), *pivot) - sorted.begin();
  std::vector<std::size_t> counts(unit_count);
  counts[rank % lower_size] = below_pivot_count;
  counts[lower_size + rank % (unit_count - lower_size)] = sorted.size() - below_pivot_count;
  return counts;
}

/// Merges the consecutive sorted runs in `keys`.
inline void merge_runs(Keys& keys) {
  auto merged = std::is_sorted_until(keys.begin(), keys.end());
  while (merged != keys.end()) {
    const auto next = std::is_sorted_until(merged, keys.end());
    std::inplace_merge(keys.begin(), merged, next);
    merged = next;
  }
}

/// Collective. Takes each unit's sorted keys; returns them sorted across the ranks too.
inline Keys sort_distributed(dartx::TeamView team, Keys keys) {
  if (team.size() == 1) {
    return keys;
  }
  Keys samples(kSampleCount * team.size());
  dartx::allgather(team, sample_keys(keys), samples);
  keys = dartx::alltoallv(team, keys, compute_send_counts(keys, std::move(samples), team.rank(), team.size()));
  merge_runs(keys);
  const dartx::Team half = team.split(team.rank() < team.size() / 2 ? 0 : 1);
  return sort_distributed(half, std::move(keys));
}

inline Keys make_random_keys(int rank, std::size_t first, std::size_t count) {
  Keys keys(count);
  for (std::size_t i = 0; i < count; ++i) {
    keys[i] = get_random_value(rank, first + i);
  }
  return keys;
}

/// Collective. Whether `keys` equals the caller's part of a serial sort of every unit's make_random_keys().
inline bool matches_serial_sort(dartx::TeamView team, const Keys& keys, std::size_t first, std::size_t count) {
  Keys all;
  for (int rank = 0; rank < team.size(); ++rank) {
    const Keys part = make_random_keys(rank, first, count);
    all.insert(all.end(), part.begin(), part.end());
  }
  std::ranges::sort(all);
  const std::size_t local_count[] = {keys.size()};
  std::size_t preceding_count[] = {0};
  dartx::exclusive_scan(team, local_count, preceding_count, dartx::Op::kSum);
  return dartx::allreduce(team, keys.size(), dartx::Op::kSum) == all.size() &&
         std::equal(keys.begin(), keys.end(), all.begin() + preceding_count[0]);
}

}  // namespace examples
