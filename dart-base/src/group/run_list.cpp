#include "dart-base/src/group/run_list.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

/// Reads a list from the front, any number of members at a time.
class RunCursor {
 public:
  explicit RunCursor(const RunList& list) : list_(&list), run_(list.get_run(0)) {}
  [[nodiscard]] bool is_done() const { return run_.count == 0; }
  [[nodiscard]] const Run& run() const { return run_; }

  Run take(int count) {
    FLETCH_ASSERT(count >= 0 && count <= run_.count);
    const Run taken = run_.take_prefix(count);
    run_ = count < run_.count ? run_.drop_prefix(count) : list_->get_run(++index_);
    return taken;
  }
  Run take_run() { return take(run_.count); }

 private:
  const RunList* list_;
  std::size_t index_ = 0;
  Run run_;
};

/// Whether `outer` holds every member of `inner` up to its own end, and at least one.
bool covers_start_of(const Run& outer, const Run& inner) {
  return outer.rank_of(inner.first) >= 0 && inner.stride % outer.stride == 0;
}

/// The x in [0, modulus) with value * x = 1 modulo `modulus`, for coprime arguments.
std::int64_t compute_modular_inverse(std::int64_t value, std::int64_t modulus) {
  std::int64_t inverse = 1;
  std::int64_t next = 0;
  for (std::int64_t rest = modulus; rest != 0;) {
    inverse = std::exchange(next, inverse - value / rest * next);
    value = std::exchange(rest, value % rest);
  }
  return (inverse % modulus + modulus) % modulus;
}

/// The common members of two runs, by the Chinese remainder theorem.
Run intersect_runs(Run a, Run b) {
  if (a.first < b.first) std::swap(a, b);
  const std::int64_t last = std::min(a.last(), b.last());
  const int divisor = std::gcd(a.stride, b.stride);
  if (a.first > last || (a.first - b.first) % divisor != 0) return {};
  const std::int64_t modulus = b.stride / divisor;
  const std::int64_t residue = (modulus - (a.first - b.first) / divisor % modulus) % modulus;
  const std::int64_t first =
      a.first + residue * compute_modular_inverse(a.stride / divisor, modulus) % modulus * a.stride;
  if (first > last) return {};
  const std::int64_t stride = modulus * a.stride;
  return Run::make_normalized(static_cast<int>(first), static_cast<int>(stride),
                              static_cast<int>((last - first) / stride + 1));
}

}  // namespace

void RunList::append(Run run) {
  FLETCH_ASSERT(run.count == 0 || tail_.count == 0 || run.first > tail_.last());
  while (run.count > 0) {
    if (tail_.count == 1) tail_.stride = run.first - tail_.first;
    if (tail_.count > 0 && run.first - tail_.last() == tail_.stride) {
      const int absorbed = run.stride == tail_.stride ? run.count : 1;
      tail_.count += absorbed;
      run = run.drop_prefix(absorbed);
      continue;
    }
    if (tail_.count > 0) closed_.push_back({tail_.first, tail_.stride, tail_rank_});
    tail_rank_ += tail_.count;
    tail_ = run;
    return;
  }
}

Run RunList::get_run(std::size_t index) const {
  if (index >= closed_.size()) return index == closed_.size() ? tail_ : Run{};
  const ClosedRun& closed = closed_[index];
  return {closed.first, closed.stride, get_first_rank(index + 1) - closed.first_rank};
}

std::size_t RunList::find_run_index(int rank) const {
  FLETCH_ASSERT(rank >= 0 && rank < size());
  if (rank >= tail_rank_) return closed_.size();
  return std::ranges::upper_bound(closed_, rank, {}, &ClosedRun::first_rank) - closed_.begin() - 1;
}

int RunList::rank_of(int unit) const {
  std::size_t index = closed_.size();
  if (unit < tail_.first) {
    index = std::ranges::upper_bound(closed_, unit, {}, &ClosedRun::first) - closed_.begin();
    if (index-- == 0) return -1;
  }
  const int rank = get_run(index).rank_of(unit);
  return rank < 0 ? -1 : get_first_rank(index) + rank;
}

RunList RunList::unite(const RunList& a, const RunList& b) {
  RunList result;
  RunCursor low(a);
  RunCursor high(b);
  while (!low.is_done() && !high.is_done()) {
    if (high.run().first < low.run().first) std::swap(low, high);
    const Run lower = low.run();
    const Run higher = high.run();
    const int gap = higher.first - lower.first;
    if (covers_start_of(lower, higher)) {
      high.take(higher.count_up_to(lower.last()));
    } else if (gap == 0 && covers_start_of(higher, lower)) {
      low.take(lower.count_up_to(higher.last()));
    } else if (gap == 0) {
      high.take(1);
    } else if (lower.stride == higher.stride && lower.stride - gap == gap) {
      const int pairs = std::min(lower.count, higher.count);
      // Leave the last id of `higher` unconsumed, since the run after `lower` may start below it.
      result.append(Run::make_normalized(lower.first, gap, 2 * pairs - 1));
      low.take(pairs);
      high.take(pairs - 1);
    } else {
      result.append(low.take(lower.count_up_to(higher.first - 1)));
    }
  }
  while (!low.is_done()) result.append(low.take_run());
  while (!high.is_done()) result.append(high.take_run());
  return result;
}

RunList RunList::intersect(const RunList& a, const RunList& b) {
  RunList result;
  RunCursor left(a);
  RunCursor right(b);
  while (!left.is_done() && !right.is_done()) {
    result.append(intersect_runs(left.run(), right.run()));
    (left.run().last() < right.run().last() ? left : right).take_run();
  }
  return result;
}

RunList RunList::subtract(const RunList& from, const std::vector<int>& ascending_units) {
  RunList result;
  RunCursor cursor(from);
  for (const int unit : ascending_units) {
    while (!cursor.is_done() && cursor.run().first < unit) {
      result.append(cursor.take(cursor.run().count_up_to(unit - 1)));
    }
    if (!cursor.is_done() && cursor.run().first == unit) cursor.take(1);
  }
  while (!cursor.is_done()) result.append(cursor.take_run());
  return result;
}

}  // namespace fletch
