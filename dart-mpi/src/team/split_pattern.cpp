#include "dart-mpi/src/team/split_pattern.hpp"

#include <algorithm>
#include <numeric>

namespace fletch {

SplitPattern::Candidates SplitPattern::Candidates::solve(std::int64_t factor, std::int64_t product) {
  if (factor == 0) return product == 0 ? Candidates{1, INT_MAX} : none();
  const std::int64_t quotient = product / factor;
  if (product % factor != 0 || quotient < 1 || quotient > INT_MAX) return none();
  return {static_cast<std::int32_t>(quotient), static_cast<std::int32_t>(quotient)};
}

void SplitPattern::Candidates::intersect(const Candidates& other) {
  min = std::max(min, other.min);
  max = std::min(max, other.max);
}

SplitPattern::SplitPattern(int rank, int color, int key)
    : color_(color >= 0 ? Candidates{color, color} : Candidates::none()),
      block_(Candidates::none()),
      period_(1),
      max_color_(INT_MAX),
      key_{key, key},
      key_shift_(key >= INT_MIN + rank ? Candidates{key - rank, key - rank} : Candidates::none()),
      row_width_(Candidates::solve(color, std::int64_t{rank} - key)),
      column_step_(Candidates::solve(key, std::int64_t{rank} - color)) {
  if (color < 0 || color > rank) return;
  block_ = {rank / (color + 1) + 1, color == 0 ? INT_MAX : rank / color};
  period_ = rank - color;
  max_color_ = color;
}

void SplitPattern::merge(const SplitPattern& other) {
  color_.intersect(other.color_);
  block_.intersect(other.block_);
  period_ = std::gcd(period_, other.period_);
  max_color_ = std::max(max_color_, other.max_color_);
  key_.intersect(other.key_);
  key_shift_.intersect(other.key_shift_);
  row_width_.intersect(other.row_width_);
  column_step_.intersect(other.column_step_);
}

bool SplitPattern::are_keys_in_rank_order() const {
  return key_.has_value() || key_shift_.has_value() || row_width_.has_value() || column_step_.has_value();
}

std::optional<Run> SplitPattern::find_team_ranks(int rank, int size) const {
  if (!are_keys_in_rank_order()) return std::nullopt;
  if (color_.has_value()) return Run{0, 1, size};
  if (block_.has_value()) {
    const int first = rank - rank % block_.min;
    return Run{first, 1, std::min(block_.min, size - first)};
  }
  if (period_ <= max_color_) return std::nullopt;
  const int first = rank % period_;
  return Run{first, period_, (size - 1 - first) / period_ + 1};
}

}  // namespace fletch
