#include "bench/sweep/model.hpp"

#include <algorithm>
#include <cstring>
#include <format>

namespace fletch::bench {

Model::Model(const CaseSpec& spec, const Buffers& buffers, std::uint64_t stamp)
    : spec_(spec), buffers_(buffers), stamp_(stamp) {
  constexpr std::size_t kSamples = 64;
  if (rank_ < 0 || !spec.moves_data()) {
    return;
  }
  const std::size_t step = spec.count / kSamples + 1;
  for (std::size_t index = stamp % step; index < spec.count; index += step) {
    samples_.push_back(index);
  }
  samples_.push_back(0);
  samples_.push_back(spec.count - 1);
}

long Model::get_input(int rank, std::size_t index) const {
  std::uint64_t mixed = (stamp_ * 1000003 + static_cast<std::uint64_t>(rank) * 10007 + index) * 0x9E3779B97F4A7C15U;
  mixed = ((mixed ^ (mixed >> 32)) * 0x9E3779B97F4A7C15U) >> 40;
  // Products accumulate over thousands of calls and must not overflow: arithmetic on infinities is slow.
  if (spec_.op == DART_OP_PROD) {
    return mixed % 2 == 0 ? 1 : -1;
  }
  const bool logical = spec_.op == DART_OP_LAND || spec_.op == DART_OP_LOR || spec_.op == DART_OP_LXOR;
  return static_cast<long>(mixed % (logical ? 3 : 100));
}

long Model::combine(long left, long right, std::size_t index) const {
  switch (spec_.op) {
    case DART_OP_MIN:
      return std::min(left, right);
    case DART_OP_MAX:
      return std::max(left, right);
    case DART_OP_MINMAX:
      return index % 2 == 0 ? std::min(left, right) : std::max(left, right);
    case DART_OP_PROD:
      return left * right;
    case DART_OP_BAND:
      return left & right;
    case DART_OP_BOR:
      return left | right;
    case DART_OP_BXOR:
      return left ^ right;
    case DART_OP_LAND:
      return left != 0 && right != 0 ? 1 : 0;
    case DART_OP_LOR:
      return left != 0 || right != 0 ? 1 : 0;
    case DART_OP_LXOR:
      return (left != 0) != (right != 0) ? 1 : 0;
    case DART_OP_REPLACE:
      return right;
    case DART_OP_NO_OP:
      return left;
    default:
      return left + right;
  }
}

long Model::reduce_inputs(int ranks, std::size_t index) const {
  long result = get_input(0, index);
  for (int rank = 1; rank < ranks; ++rank) {
    result = combine(result, get_input(rank, index), index);
  }
  return result;
}

void Model::store(std::byte* buffer, std::size_t index, long value) const {
  visit_type(spec_.type, [=](auto element) {
    element = static_cast<decltype(element)>(value);
    std::memcpy(buffer + index * sizeof element, &element, sizeof element);
  });
}

void Model::expect_element(const std::byte* buffer, std::size_t index, long value) const {
  visit_type(spec_.type, [=](auto element) {
    std::memcpy(&element, buffer + index * sizeof element, sizeof element);
    if (const auto expected = static_cast<decltype(element)>(value); element != expected) {
      abort_job(std::format("result[{}]={}, expected {}", index, element, expected).c_str());
    }
  });
}

void Model::fill() const {
  constexpr long kUnwritten = 101;
  const int parts = spec_.is_one_sided() ? 1 : team_size_;
  for (const std::size_t sample : samples_) {
    for (int part = 0; part < parts; ++part) {
      const std::size_t index = part * spec_.count + sample;
      store(buffers_.recv, index, kUnwritten);
      store(buffers_.send, index, get_input(rank_, index));  // Last, since a call in place has one buffer.
    }
    if (spec_.is_one_sided()) {
      store(buffers_.exposed, spec_.get_target_index(sample), get_initial_value(sample));
    }
  }
  if (rank_ >= 0 && spec_.call == Call::kCompareAndSwap) {
    store(buffers_.send, 1, get_initial_value(0));
  }
  if (rank_ >= 0 && spec_.completion == Completion::kSignal) {
    store(buffers_.exposed, spec_.get_signal_offset(), 0);
  }
}

void Model::verify() const {
  for (const std::size_t index : samples_) {
    spec_.is_one_sided() ? verify_one_sided(index) : verify_collective(index);
  }
}

void Model::verify_one_sided(std::size_t index) const {
  if (rank_ == 0 && !spec_.is_put() && spec_.call != Call::kAccumulate) {
    expect_element(buffers_.recv, index, get_initial_value(index));
  }
  if (rank_ == team_size_ - 1 && !spec_.is_get()) {
    const bool replaces = spec_.is_put() || spec_.call == Call::kCompareAndSwap;
    const long sent = get_input(0, index);
    expect_element(buffers_.exposed, spec_.get_target_index(index),
                   replaces ? sent : combine(get_initial_value(index), sent, index));
    if (spec_.completion == Completion::kSignal) {
      expect_element(buffers_.exposed, spec_.get_signal_offset(), 1);
    }
  }
}

void Model::verify_collective(std::size_t index) const {
  const std::size_t own_part_index = rank_ * spec_.count + index;
  auto expect_from_each = [&](std::size_t source_index) {
    for (int rank = 0; rank < team_size_; ++rank) {
      expect_element(buffers_.recv, rank * spec_.count + index, get_input(rank, source_index));
    }
  };
  auto expect_reduction = [&](int ranks) {
    if (ranks > 0) {
      expect_element(buffers_.recv, index, reduce_inputs(ranks, index));
    }
  };
  switch (spec_.call) {
    case Call::kBcast:
    case Call::kIbcast:
      return expect_element(buffers_.send, index, get_input(0, index));
    case Call::kScatter:
    case Call::kScatterv:
      return expect_element(buffers_.recv, index, get_input(0, own_part_index));
    case Call::kGather:
    case Call::kGatherv:
      return rank_ == 0 ? expect_from_each(index) : void();
    case Call::kAllgather:
    case Call::kAllgatherv:
      return expect_from_each(index);
    case Call::kAlltoall:
    case Call::kAlltoallv:
      return expect_from_each(own_part_index);
    case Call::kAllreduce:
    case Call::kIallreduce:
      return expect_reduction(team_size_);
    case Call::kReduce:
      return expect_reduction(rank_ == 0 ? team_size_ : 0);
    case Call::kScan:
      return expect_reduction(rank_ + 1);
    case Call::kExscan:
      return expect_reduction(rank_);
    case Call::kRing:
      return expect_element(buffers_.recv, index, get_input((rank_ + team_size_ - 1) % team_size_, index));
    case Call::kPingPong:
      return rank_ < 2 ? expect_element(buffers_.recv, index, get_input(1 - rank_, index)) : void();
    default:
      return;
  }
}

}  // namespace fletch::bench
