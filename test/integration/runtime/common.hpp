#pragma once

#include <dash/dart/if/dart_locality.h>
#include <dash/dart/if/dartx_mpi.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <numeric>
#include <string>

#include "test/support/data.hpp"
#include "test/support/fixtures.hpp"
#include "test/support/process.hpp"
#include "test/support/random.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
/// Declares a suite whose TEST_Ps run once for each kind of global memory.
#define SUITE_FOR_EVERY_MEMORY(Suite)                                                                        \
  using Suite = ::testing::TestWithParam<Memory>;                                                            \
  INSTANTIATE_TEST_SUITE_P(                                                                                  \
      , Suite, ::testing::Values(Memory::kCollective, Memory::kRegistered, Memory::kLocal, Memory::kPooled), \
      get_memory_name)
// NOLINTEND(bugprone-macro-parentheses)

namespace fletch::test {

using std::size_t;
using std::uint64_t;
using ByteArray = Array<unsigned char>;
using Ranks = std::vector<int>;
using Sizes = std::vector<size_t>;
using Words = std::vector<uint64_t>;

constexpr dart_datatype_t kByte = DART_TYPE_BYTE;
constexpr dart_datatype_t kInt = DART_TYPE_INT;
constexpr dart_datatype_t kWord = DART_TYPE_ULONG;
constexpr dart_team_t kUnknownTeam = 31999;

/// Byte counts on both sides of the thresholds at which the runtime switches algorithms.
constexpr std::array<size_t, 12> kByteCounts{0, 1, 7, 8, 40, 41, 1001, 4096, 16384, 16385, 131072, 300007};

std::string get_memory_name(const testing::TestParamInfo<Memory>& info);

int get_last_rank();

/// A team of all units in which neither ranks nor nodes are in ascending order.
Team make_shuffled_team();

/// Runs `body` on DART_TEAM_ALL, on a shuffled team, and concurrently on two disjoint teams.
void for_each_team(const std::function<void(dart_team_t)>& body);

/// Ends the runtime and starts it again.
void restart_runtime();

void expect_equal_on_all_units(std::int64_t value);

/// Returns true if a remote operation completes while its target calls neither the runtime nor MPI.
bool has_asynchronous_progress();

bool has_static_windows();
/// Returns true if static windows are in use on the guest's RDMA adapter.
bool uses_rdma();

// Checked operations on one word, complete on return.
uint64_t get_word(dart_gptr_t gptr);
void put_word(dart_gptr_t gptr, uint64_t value);
uint64_t fetch_word(dart_gptr_t gptr, dart_operation_t op, uint64_t value = 0);

uint64_t allreduce_sum(dart_team_t team, uint64_t value);

/// Checks that an allreduce on `team` gives the correct result.
void expect_usable(dart_team_t team);

/// Owns a derived or custom type.
class Type : NonCopyable {
 public:
  explicit Type(dart_datatype_t type) : type_(type) {}
  ~Type();
  static Type create_strided(dart_datatype_t base, size_t stride, size_t block);
  static Type create_indexed(dart_datatype_t base, const Sizes& lengths, const Sizes& offsets);
  static Type create_custom(size_t bytes);
  operator dart_datatype_t() const { return type_; }

 private:
  dart_datatype_t type_;
};

/// An operation on words that is associative but not commutative: each word is the map x -> high * x + low.
class AffineComposition : NonCopyable {
 public:
  AffineComposition();
  ~AffineComposition();
  operator dart_operation_t() const { return op_; }
  static uint64_t apply(uint64_t left, uint64_t right);

  /// Returns the operand of `rank`. The factors are odd, hence invertible, so every operand affects the result.
  static Words make_operand(int rank, size_t count);
  /// The composition of the operands of ranks 0 to `ranks` - 1.
  static Words compute_result(int ranks, size_t count);

 private:
  dart_operation_t op_ = DART_OP_UNDEFINED;
};

}  // namespace fletch::test
