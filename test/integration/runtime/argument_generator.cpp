#include "test/integration/runtime/argument_generator.hpp"

namespace fletch::test {
namespace {

constexpr std::int64_t kInvalidHandle = 0x12345678;
constexpr std::int64_t kOverflowingCount = (std::int64_t{1} << 61) + 1;
constexpr size_t kCellCount = 8;

}  // namespace

ArgumentGenerator::ArgumentGenerator(int faulty_unit)
    : sent(4 * kCount * world_size(), 1),
      received(sent.size(), 2),
      counts(world_size(), kCount),
      faulty_unit_(faulty_unit) {
  for (const int rank : get_all_ranks()) {
    displacements.push_back(rank * kCount);
  }
  EXPECT_OK(dart_team_clone(DART_TEAM_ALL, &own_team));
  EXPECT_OK(dart_team_get_group(own_team, &members));
  EXPECT_OK(dart_team_lock_init(own_team, &lock));
  EXPECT_OK(dart_allocator_new(64, own_team, &pool));
  EXPECT_OK(dart_team_memalloc_aligned(own_team, kCellCount, kWord, &cells));
  cells = make_gptr_at(cells, get_next_rank());

  destroyed_team_ = Team::clone();
  EXPECT_OK(dart_team_memalloc_aligned(own_team, kCellCount, kWord, &freed_));
  EXPECT_OK(dart_team_memfree(freed_));
  EXPECT_OK(dart_team_memregister(own_team, sent.size(), kWord, sent.data(), &deregistered_));
  EXPECT_OK(dart_team_memderegister(deregistered_));
}

ArgumentGenerator::~ArgumentGenerator() {
  EXPECT_OK(dart_wait(&out.handle));
  if (out.comm != MPI_COMM_NULL) {
    MPI_Comm_free(&out.comm);
  }
  EXPECT_OK(out.type == DART_TYPE_UNDEFINED ? DART_OK : dart_type_destroy(&out.type));
  EXPECT_OK(out.op == DART_OP_UNDEFINED ? DART_OK : dart_op_destroy(&out.op));
  for (dart_group_t* group : {&out.group, &members}) {
    EXPECT_OK(dart_group_destroy(group));
  }
  for (dart_lock_t* handle : {&out.lock, &lock}) {
    EXPECT_OK(dart_team_lock_destroy(handle));
  }
  for (dart_allocator_t* handle : {&out.pool, &pool}) {
    EXPECT_OK(*handle == nullptr ? DART_OK : dart_allocator_destroy(handle));
  }
  for (dart_team_t* handle : {&out.teams[0], &out.teams[1], &own_team}) {
    EXPECT_OK(dart_team_destroy(handle));
  }
}

void ArgumentGenerator::select_fault(size_t fault) {
  faults_to_skip_ = static_cast<std::int64_t>(fault);
  fault_kind_ = nullptr;
}

bool ArgumentGenerator::are_buffers_unchanged() const {
  const auto* own = static_cast<uint64_t*>(get_local_address(make_gptr_at(cells, my_rank())));
  return sent == Words(sent.size(), 1) && received == Words(sent.size(), 2) &&
         Words(own, own + kCellCount) == Words(kCellCount);
}

std::int64_t ArgumentGenerator::get_value(const char* kind, std::int64_t valid, std::vector<std::int64_t> invalid,
                                          const std::vector<std::int64_t>& mismatched) {
  if (faulty_unit_ != kAllUnits && world_size() > 1) {
    invalid.insert(invalid.end(), mismatched.begin(), mismatched.end());
  }
  const std::int64_t index = faults_to_skip_;
  faults_to_skip_ -= std::ssize(invalid);
  if (index < 0 || faults_to_skip_ >= 0) {
    return valid;
  }
  fault_kind_ = kind;
  return faulty_unit_ == kAllUnits || faulty_unit_ == my_rank() ? invalid[index] : valid;
}

// A unit that passes an invalid team cannot propagate the error, so the team is invalid on all units or on none.
dart_team_t ArgumentGenerator::get_team() {
  if (faulty_unit_ != kAllUnits) {
    return own_team;
  }
  return static_cast<dart_team_t>(get_value("team", own_team, {DART_TEAM_NULL, INT16_MIN, INT16_MAX, destroyed_team_}));
}

dart_team_unit_t ArgumentGenerator::get_root() {
  return static_cast<int>(get_value("root", get_last_rank(), {-1, world_size()}, {0}));
}
int ArgumentGenerator::get_unit() {
  return static_cast<int>(get_value("unit", my_rank(), {-1, world_size(), INT_MAX}));
}
int ArgumentGenerator::get_tag() { return static_cast<int>(get_value("tag", 0, {-1, INT_MIN})); }
size_t ArgumentGenerator::get_count() { return get_value("count", kCount, {-1, kOverflowingCount}); }
size_t ArgumentGenerator::get_matching_count() { return get_value("count", kCount, {-1, kOverflowingCount}, {0, 1}); }
dart_datatype_t ArgumentGenerator::get_type() {
  return get_value("type", kWord, {DART_TYPE_UNDEFINED, DART_TYPE_LAST, -1, kInvalidHandle});
}
dart_datatype_t ArgumentGenerator::get_contiguous_type() { return get_value("type", get_type(), {strided_}); }
dart_datatype_t ArgumentGenerator::get_basic_type() { return get_value("type", get_contiguous_type(), {custom_}); }
dart_datatype_t ArgumentGenerator::get_matching_type() { return get_value("type", get_contiguous_type(), {}, {kInt}); }

dart_operation_t ArgumentGenerator::get_atomic_op() {
  const auto custom = static_cast<std::int64_t>(custom_op_);
  return get_value("operation", DART_OP_SUM, {DART_OP_UNDEFINED, DART_OP_LAST, DART_OP_MINMAX, kInvalidHandle, custom});
}

dart_operation_t ArgumentGenerator::get_reduction_op() {
  const auto custom = static_cast<std::int64_t>(custom_op_);
  return get_value("operation", DART_OP_SUM,
                   {DART_OP_UNDEFINED, DART_OP_LAST, DART_OP_REPLACE, DART_OP_NO_OP, kInvalidHandle},
                   {DART_OP_MAX, custom});
}

dart_gptr_t ArgumentGenerator::select_gptr(size_t invalid_count) {
  const auto make_gptr = [&](int team, int segment) {
    return dart_gptr_t{0, 0, static_cast<std::int16_t>(segment), static_cast<dart_team_t>(team), {0}};
  };
  const std::array pointers{cells,
                            freed_,
                            deregistered_,
                            make_gptr(DART_TEAM_NULL, 1),
                            make_gptr(INT16_MAX, 1),
                            make_gptr(destroyed_team_, 1),
                            make_gptr(own_team, INT16_MAX),
                            make_gptr(own_team, INT16_MIN),
                            DART_GPTR_NULL,
                            make_gptr_at(cells, -1),
                            make_gptr_at(cells, world_size()),
                            make_gptr_at(cells, get_next_rank(), 8 * kCellCount),
                            make_gptr_at(cells, get_next_rank(), -8),
                            make_gptr_at(cells, get_next_rank(), INT64_MIN)};
  std::vector<std::int64_t> indices(std::min(invalid_count, pointers.size() - 1));
  std::iota(indices.begin(), indices.end(), 1);
  return pointers.at(get_value("global pointer", 0, indices));
}

dart_gptr_t ArgumentGenerator::get_segment_gptr() { return select_gptr(7); }
dart_gptr_t ArgumentGenerator::get_unit_gptr() { return select_gptr(10); }
dart_gptr_t ArgumentGenerator::get_element_gptr() { return select_gptr(SIZE_MAX); }

}  // namespace fletch::test
