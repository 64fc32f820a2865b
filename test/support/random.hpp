#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>

namespace fletch::test {

/// A random number generator whose sequence for a given seed is the same with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t draw_bits() { return engine_(); }
  std::size_t draw_below(std::size_t limit) { return draw_bits() % limit; }
  /// Returns a value in [low, high].
  std::size_t draw_between(std::size_t low, std::size_t high) { return low + draw_below(high - low + 1); }
  bool draw_one_in(std::size_t denominator) { return draw_below(denominator) == 0; }

  template <typename Range>
  auto& draw_element(Range& choices) {
    return *std::next(std::begin(choices), draw_below(std::size(choices)));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace fletch::test
