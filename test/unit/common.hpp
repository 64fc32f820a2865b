#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <format>
#include <functional>
#include <numeric>
#include <thread>
#include <vector>

#include "dart-base/src/util/error.hpp"
#include "test/support/random.hpp"

namespace fletch {

using test::Random;

/// Runs `body` with each seed below `seeds`, and stops at the first that fails.
inline void for_each_seed(int seeds, const std::function<void(Random&)>& body) {
  for (int seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(std::format("seed {}", seed));
    Random random(seed);
    body(random);
  }
}

inline void run_in_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int thread = 0; thread < count; ++thread) threads.emplace_back(body, thread);
}

template <typename Predicate>
void spin_until(Predicate&& done) {
  while (!done()) std::this_thread::yield();
}

/// The Error that `body` throws, or one with code DART_OK.
inline Error capture_error(const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    return error;
  }
  return {DART_OK, ""};
}

inline std::vector<std::byte> make_random_bytes(Random& random, std::size_t size) {
  std::vector<std::byte> bytes(size);
  std::generate(bytes.begin(), bytes.end(), [&] { return static_cast<std::byte>(random.draw_bits()); });
  return bytes;
}

inline void shuffle_values(Random& random, std::vector<int>& values) {
  for (std::size_t remaining = values.size(); remaining > 1; --remaining) {
    std::swap(values[remaining - 1], values[random.draw_below(remaining)]);
  }
}

}  // namespace fletch
