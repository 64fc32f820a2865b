#include "test/integration/runtime/common.hpp"

#include <algorithm>
#include <cstdlib>

namespace fletch::test {

std::string get_memory_name(const testing::TestParamInfo<Memory>& info) {
  return std::array{"Collective", "Registered", "Local", "Pooled"}.at(static_cast<size_t>(info.param));
}

int get_last_rank() { return world_size() - 1; }

Team make_shuffled_team() {
  dart_team_t team = DART_TEAM_NULL;
  EXPECT_OK(dartx_team_split(DART_TEAM_ALL, 0, my_rank() % 3 * world_size() - my_rank(), &team));
  return Team(team);
}

void for_each_team(const std::function<void(dart_team_t)>& body) {
  {
    SCOPED_TRACE("all units");
    body(DART_TEAM_ALL);
  }
  {
    SCOPED_TRACE("shuffled team");
    body(make_shuffled_team());
  }
  SCOPED_TRACE("sibling teams");
  body(Team(DART_TEAM_ALL, select_ranks([](int rank) { return (rank % 3 == 1) == (my_rank() % 3 == 1); })));
}

void restart_runtime() {
  EXPECT_OK(dart_exit());
  start_runtime();
}

void expect_equal_on_all_units(std::int64_t value) {
  EXPECT_EQ(allgather_world(value), std::vector<std::int64_t>(world_size(), value));
}

bool has_asynchronous_progress() {
  const char* setting = std::getenv("DART_PROGRESS");
  return get_node_count() == 1 || (is_multithreaded() && (setting == nullptr || std::string(setting) != "off"));
}

bool has_static_windows() {
  const char* setting = std::getenv("DART_RDMA");
  return get_node_count() > 1 &&
         (setting != nullptr ? std::string(setting) == "on" : std::getenv("FLETCH_GUEST") != nullptr);
}

bool uses_rdma() { return has_static_windows() && std::getenv("FLETCH_GUEST") != nullptr; }

uint64_t get_word(dart_gptr_t gptr) {
  uint64_t value = 0;
  EXPECT_OK(dart_get_blocking(&value, gptr, 1, kWord, kWord));
  return value;
}

void put_word(dart_gptr_t gptr, uint64_t value) { EXPECT_OK(dart_put_blocking(gptr, &value, 1, kWord, kWord)); }

uint64_t fetch_word(dart_gptr_t gptr, dart_operation_t op, uint64_t value) {
  uint64_t old = 0;
  EXPECT_OK(dart_fetch_and_op(gptr, &value, &old, kWord, op));
  EXPECT_OK(dart_flush(gptr));
  return old;
}

uint64_t allreduce_sum(dart_team_t team, uint64_t value) {
  uint64_t sum = 0;
  EXPECT_OK(dart_allreduce(&value, &sum, 1, kWord, DART_OP_SUM, team));
  return sum;
}

void expect_usable(dart_team_t team) {
  const Ranks members = get_team_members(team);
  EXPECT_EQ(allreduce_sum(team, my_rank() + 1), std::accumulate(members.begin(), members.end(), members.size()));
}

Type::~Type() {
  EXPECT_OK(dart_type_destroy(&type_));
  EXPECT_EQ(type_, DART_TYPE_UNDEFINED);
}

Type Type::create_strided(dart_datatype_t base, size_t stride, size_t block) {
  dart_datatype_t type = DART_TYPE_UNDEFINED;
  EXPECT_OK(dart_type_create_strided(base, stride, block, &type));
  return Type(type);
}

Type Type::create_indexed(dart_datatype_t base, const Sizes& lengths, const Sizes& offsets) {
  dart_datatype_t type = DART_TYPE_UNDEFINED;
  EXPECT_OK(dart_type_create_indexed(base, lengths.size(), lengths.data(), offsets.data(), &type));
  return Type(type);
}

Type Type::create_custom(size_t bytes) {
  dart_datatype_t type = DART_TYPE_UNDEFINED;
  EXPECT_OK(dart_type_create_custom(bytes, &type));
  return Type(type);
}

AffineComposition::AffineComposition() {
  const dart_operator_t compose = [](const void* in, void* inout, size_t count, void* /*user_data*/) {
    const auto* left = static_cast<const uint64_t*>(in);
    auto* right = static_cast<uint64_t*>(inout);
    std::transform(left, left + count, right, right, apply);
  };
  EXPECT_OK(dart_op_create(compose, nullptr, false, kWord, false, &op_));
}

AffineComposition::~AffineComposition() { EXPECT_OK(dart_op_destroy(&op_)); }

uint64_t AffineComposition::apply(uint64_t left, uint64_t right) {
  const uint64_t factor = left >> 32;
  return (factor * (right >> 32)) << 32 | static_cast<std::uint32_t>(factor * right + left);
}

Words AffineComposition::make_operand(int rank, size_t count) {
  Random random(rank);
  Words words(count);
  std::ranges::generate(words, [&] { return random.draw_bits() | uint64_t{1} << 32; });
  return words;
}

Words AffineComposition::compute_result(int ranks, size_t count) {
  Words total = make_operand(0, count);
  for (int rank = 1; rank < ranks; ++rank) {
    std::transform(total.begin(), total.end(), make_operand(rank, count).begin(), total.begin(), apply);
  }
  return total;
}

}  // namespace fletch::test
