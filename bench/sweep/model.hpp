#pragma once

#include <cstdint>
#include <vector>

#include "bench/sweep/backend.hpp"

namespace fletch::bench {

/// Generates the inputs of one call and verifies its outputs. Large buffers are sampled.
class Model {
 public:
  /// All units pass the same `stamp`.
  Model(const CaseSpec& spec, const Buffers& buffers, std::uint64_t stamp);

  void fill() const;
  /// Aborts the job if the caller's results are wrong.
  void verify() const;

 private:
  [[nodiscard]] long get_input(int rank, std::size_t index) const;
  [[nodiscard]] long get_initial_value(std::size_t index) const { return get_input(-1, index); }
  [[nodiscard]] long combine(long left, long right, std::size_t index) const;
  [[nodiscard]] long reduce_inputs(int ranks, std::size_t index) const;
  void store(std::byte* buffer, std::size_t index, long value) const;
  void expect_element(const std::byte* buffer, std::size_t index, long value) const;
  void verify_one_sided(std::size_t index) const;
  void verify_collective(std::size_t index) const;

  CaseSpec spec_;
  Buffers buffers_;
  std::uint64_t stamp_;
  int rank_ = spec_.get_team_rank();
  int team_size_ = spec_.get_team_size();
  std::vector<std::size_t> samples_;
};

}  // namespace fletch::bench
