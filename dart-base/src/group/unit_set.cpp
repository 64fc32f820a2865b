#include "dart-base/src/group/unit_set.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/error.hpp"

namespace fletch {
namespace {

RunList apply_toggles(const RunList& runs, const std::vector<int>& ascending_units) {
  RunList added;
  std::vector<int> removed;
  for (const int unit : ascending_units) {
    if (runs.rank_of(unit) < 0) {
      added.append({unit, 1, 1});
    } else {
      removed.push_back(unit);
    }
  }
  return removed.empty() ? RunList::unite(runs, added) : RunList::unite(RunList::subtract(runs, removed), added);
}

void check_progression(int first, int stride, int count, std::int64_t end) {
  const bool valid = count == 0 || (count > 0 && first >= 0 && (stride > 0 || count == 1) &&
                                    first + std::int64_t{stride} * (count - 1) < end);
  if (!valid) {
    fail(DART_ERR_INVAL, "first={}, stride={}, count={} is not an ascending range within [0, {})", first, stride, count,
         end);
  }
}

}  // namespace

/// Runs plus pending edits. Applying the edits in batches keeps the total cost linear for edits in random order.
class UnitSet::Irregular {
 public:
  explicit Irregular(RunList runs) : runs_(std::move(runs)) { runs_.shrink_to_fit(); }

  const RunList& runs() {
    if (edited_.load(std::memory_order_acquire)) apply_edits();
    return runs_;
  }

  bool contains(int unit) {
    if (!edited_.load(std::memory_order_acquire)) return runs_.rank_of(unit) >= 0;
    const std::lock_guard lock(mutex_);
    return (runs_.rank_of(unit) >= 0) != toggled_.contains(unit);
  }

  void toggle(int unit) {
    if (toggled_.empty() && (runs_.size() == 0 || unit > runs_.tail().last())) {
      runs_.append({unit, 1, 1});
      return;
    }
    if (toggled_.erase(unit) == 0) toggled_.insert(unit);
    edited_.store(true, std::memory_order_relaxed);
    if (toggled_.size() * kRunsPerEdit > runs_.run_count()) apply_edits();
  }

  [[nodiscard]] bool is_one_run() const { return toggled_.empty() && runs_.run_count() <= 1; }

 private:
  static constexpr std::size_t kRunsPerEdit = 4;

  void apply_edits() {
    const std::lock_guard lock(mutex_);
    if (!edited_.load(std::memory_order_relaxed)) return;
    std::vector<int> units(toggled_.begin(), toggled_.end());
    std::ranges::sort(units);
    runs_ = apply_toggles(runs_, units);
    runs_.shrink_to_fit();
    toggled_ = std::unordered_set<int>();
    edited_.store(false, std::memory_order_release);
  }

  RunList runs_;
  std::unordered_set<int> toggled_;
  std::atomic<bool> edited_ = false;
  std::mutex mutex_;  // Concurrent readers may all find pending edits to apply.
};

void UnitSet::DeleteIrregular::operator()(Irregular* irregular) const { delete irregular; }

UnitSet::UnitSet(RunList runs) : run_(runs.tail()) {
  if (runs.run_count() <= 1) return;
  run_.count = runs.size();
  irregular_.reset(new Irregular(std::move(runs)));
}

void UnitSet::copy_runs(const UnitSet& other) { *this = UnitSet(other.runs()); }

const RunList& UnitSet::runs() const {
  FLETCH_ASSERT(irregular_ != nullptr);
  return irregular_->runs();
}

const RunList& UnitSet::get_runs(RunList& storage) const { return irregular_ ? runs() : storage = RunList(run_); }

UnitSet UnitSet::strided(int first, int stride, int count) {
  check_progression(first, stride, count, std::int64_t{std::numeric_limits<int>::max()} + 1);
  UnitSet set;
  set.run_ = Run::make_normalized(first, stride, count);
  return set;
}

UnitSet UnitSet::from_sorted(std::span<const int> units) {
  RunList runs;
  int previous = -1;
  for (std::size_t start = 0; start < units.size();) {
    if (units[start] <= previous) fail(DART_ERR_INVAL, "unit {} is negative or out of order", units[start]);
    std::size_t end = start + 1;
    const std::int64_t stride = end < units.size() && units[end] > units[start] ? units[end] - units[start] : 1;
    while (end < units.size() && units[end] == units[end - 1] + stride) ++end;
    runs.append(Run::make_normalized(units[start], static_cast<int>(stride), static_cast<int>(end - start)));
    previous = units[end - 1];
    start = end;
  }
  return UnitSet(std::move(runs));
}

UnitSet UnitSet::unite(const UnitSet& a, const UnitSet& b) {
  RunList first;
  RunList second;
  return UnitSet(RunList::unite(a.get_runs(first), b.get_runs(second)));
}

UnitSet UnitSet::intersect(const UnitSet& a, const UnitSet& b) {
  RunList first;
  RunList second;
  return UnitSet(RunList::intersect(a.get_runs(first), b.get_runs(second)));
}

int UnitSet::get_irregular_member(int rank) const {
  const RunList& list = runs();
  const std::size_t index = list.find_run_index(rank);
  return list.get_run(index).at(rank - list.get_first_rank(index));
}

bool UnitSet::irregular_contains(int unit) const { return irregular_->contains(unit); }

void UnitSet::insert(int unit) {
  if (unit < 0) fail(DART_ERR_INVAL, "unit {} is negative", unit);
  if (contains(unit)) return;
  if (!irregular_ && run_.count > 1 && unit - run_.last() == run_.stride) {
    ++run_.count;
  } else {
    toggle(unit, true);
  }
}

void UnitSet::erase(int unit) {
  if (contains(unit)) toggle(unit, false);
}

void UnitSet::toggle(int unit, bool insert) {
  if (!irregular_) {
    const RunList runs(run_);
    *this = UnitSet(insert ? RunList::unite(runs, RunList({unit, 1, 1})) : RunList::subtract(runs, {unit}));
    return;
  }
  irregular_->toggle(unit);
  run_.count += insert ? 1 : -1;
  if (irregular_->is_one_run()) *this = UnitSet(runs());
}

UnitSet UnitSet::slice(int first_rank, int stride, int count) const {
  check_progression(first_rank, stride, count, size());
  RunList storage;
  const RunList& list = get_runs(storage);
  RunList result;
  for (Run ranks = Run::make_normalized(first_rank, stride, count); ranks.count > 0;) {
    const std::size_t index = list.find_run_index(ranks.first);
    const Run run = list.get_run(index);
    const int base = list.get_first_rank(index);
    const Run taken = ranks.take_prefix(ranks.count_up_to(base + run.count - 1));
    result.append(Run::make_normalized(run.at(taken.first - base), run.stride * taken.stride, taken.count));
    ranks = ranks.drop_prefix(taken.count);
  }
  return UnitSet(std::move(result));
}

bool UnitSet::operator==(const UnitSet& other) const {
  if (!irregular_ && !other.irregular_) return run_ == other.run_;
  RunList own_storage;
  RunList other_storage;
  return size() == other.size() && get_runs(own_storage) == other.get_runs(other_storage);
}

std::uint64_t UnitSet::hash() const {
  std::uint64_t state = 0;
  const auto mix = [&state](std::uint64_t value) {  // One step of SplitMix64.
    state += value + 0x9e3779b97f4a7c15U;
    state = (state ^ (state >> 30U)) * 0xbf58476d1ce4e5b9U;
    state = (state ^ (state >> 27U)) * 0x94d049bb133111ebU;
    state ^= state >> 31U;
  };
  for_each_run([&](const Run run) {
    mix(static_cast<std::uint64_t>(run.first) << 32U | static_cast<std::uint64_t>(run.count));
    mix(run.stride);
  });
  return state;
}

std::string UnitSet::to_string() const {
  constexpr int kMinStridedRangeCount = 4;
  std::vector<Run> ranges;
  const auto add = [&ranges](const Run run) {
    if (!ranges.empty() && ranges.back().stride == 1 && run.stride == 1 && run.first - ranges.back().last() == 1) {
      ranges.back().count += run.count;
    } else {
      ranges.push_back(run);
    }
  };
  for_each_run([&](const Run run) {
    if (run.stride == 1 || run.count >= kMinStridedRangeCount) return add(run);
    for (int rank = 0; rank < run.count; ++rank) add({run.at(rank), 1, 1});
  });
  std::string text;
  for (const Run& range : ranges) {
    if (!text.empty()) text += ',';
    text += std::to_string(range.first);
    if (range.count > 1) text.append(1, '-').append(std::to_string(range.last()));
    if (range.stride > 1) text.append(1, ':').append(std::to_string(range.stride));
  }
  return text;
}

std::size_t UnitSet::heap_bytes() const { return irregular_ ? sizeof(Irregular) + runs().heap_bytes() : 0; }

}  // namespace fletch
