#pragma once

#include <armci.h>
#include <gtest/gtest.h>

#include <complex>
#include <string>
#include <vector>

#include "test/support/job.hpp"

namespace fletch::armci {

using test::get_next_rank;
using test::get_previous_rank;
using test::my_rank;
using test::world_size;

/// ARMCI inside a running DART.
class Armci : public testing::Test {
 protected:
  Armci() { ARMCI_Init(); }
  ~Armci() override { ARMCI_Finalize(); }
};

/// A zeroed block on every process.
template <typename T>
class Blocks {
 public:
  explicit Blocks(size_t count) : blocks_(world_size()) {
    EXPECT_EQ(ARMCI_Malloc(blocks_.data(), static_cast<armci_size_t>(count * sizeof(T))), 0);
  }
  ~Blocks() { ARMCI_Free(get_own_block()); }
  Blocks(const Blocks&) = delete;
  Blocks& operator=(const Blocks&) = delete;

  [[nodiscard]] T* get_block(int proc) const { return static_cast<T*>(blocks_[proc]); }
  [[nodiscard]] T* get_own_block() const { return get_block(my_rank()); }

 private:
  std::vector<void*> blocks_;
};

/// A small integer, so that sums are exact in every type.
template <typename T>
T make_small_value(unsigned seed) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(static_cast<int>(seed % 7) - 3);
  } else {
    return {make_small_value<typename T::value_type>(seed), make_small_value<typename T::value_type>(seed / 7)};
  }
}

/// The C interfaces take their strings as `char*`.
inline char* to_mutable_string(const char* literal) { return const_cast<char*>(literal); }

/// 0 + 1 + ... over the ranks.
inline int get_rank_sum() { return world_size() * (world_size() - 1) / 2; }

}  // namespace fletch::armci
