#pragma once

#include "test/integration/runtime/common.hpp"

namespace fletch::test {

/// Generates valid arguments for any call, and replaces one at a time by an invalid value.
///
/// Each getter has a list of invalid values. These faults are numbered in the order in which a call evaluates its
/// arguments, and `select_fault` selects one. An index past the last fault leaves all arguments valid.
class ArgumentGenerator : NonCopyable {
 public:
  static constexpr int kAllUnits = -1;
  static constexpr size_t kCount = 2;

  /// Collective. Only `faulty_unit`, a rank or kAllUnits, will pass invalid values.
  explicit ArgumentGenerator(int faulty_unit);
  /// Collective. Releases what calls created.
  ~ArgumentGenerator();

  void select_fault(size_t fault);
  /// The kind of the argument that was replaced, or null if all were valid.
  [[nodiscard]] const char* fault_kind() const { return fault_kind_; }
  [[nodiscard]] bool are_buffers_unchanged() const;

  /// Returns `valid` or the selected fault. `mismatched` values are errors only if the other members pass `valid`.
  std::int64_t get_value(const char* kind, std::int64_t valid, std::vector<std::int64_t> invalid,
                         const std::vector<std::int64_t>& mismatched = {});

  template <typename T>
  T* get_pointer(T* valid) {
    return get_value("pointer", 1, {0}) == 1 ? valid : nullptr;
  }
  /// Like `get_pointer`, for an argument that is significant only on the root.
  template <typename T>
  T* get_root_pointer(T* valid) {
    return faulty_unit_ == kAllUnits || faulty_unit_ == get_last_rank() ? get_pointer(valid) : valid;
  }

  dart_team_t get_team();
  dart_team_unit_t get_root();
  int get_unit();
  int get_tag();
  size_t get_count();
  /// A count or type on which the members of a collective must agree.
  size_t get_matching_count();
  dart_datatype_t get_matching_type();
  dart_datatype_t get_type();
  dart_datatype_t get_contiguous_type();
  dart_datatype_t get_basic_type();
  dart_operation_t get_atomic_op();
  dart_operation_t get_reduction_op();
  /// A global pointer whose team id or segment id may be invalid.
  dart_gptr_t get_segment_gptr();
  /// A global pointer whose team id, segment id or unit id may be invalid.
  dart_gptr_t get_unit_gptr();
  /// A global pointer whose team id, segment id, unit id or offset may be invalid.
  dart_gptr_t get_element_gptr();
  dart_group_t get_group() { return get_pointer(members); }
  const void* get_send_buffer() { return get_pointer(sent.data()); }
  void* get_recv_buffer() { return get_pointer(received.data()); }

  dart_team_t own_team = DART_TEAM_NULL;
  dart_group_t members = DART_GROUP_NULL;
  dart_gptr_t cells = DART_GPTR_NULL;
  dart_lock_t lock = DART_LOCK_NULL;
  dart_allocator_t pool = nullptr;
  Words sent;
  Words received;
  Sizes counts;
  Sizes displacements;

  struct Outputs {
    std::array<dart_team_t, 2> teams{DART_TEAM_NULL, DART_TEAM_NULL};
    dart_group_t group = DART_GROUP_NULL;
    dart_gptr_t gptr = DART_GPTR_NULL;
    dart_datatype_t type = DART_TYPE_UNDEFINED;
    dart_operation_t op = DART_OP_UNDEFINED;
    dart_handle_t handle = DART_HANDLE_NULL;
    dart_lock_t lock = DART_LOCK_NULL;
    dart_allocator_t pool = nullptr;
    MPI_Comm comm = MPI_COMM_NULL;
    dart_global_unit_t unit;
    dart_team_unit_t rank;
    size_t size = 0;
    int32_t flag = 0;
    std::uint16_t flags = 0;
    void* address = nullptr;
  } out;

 private:
  dart_gptr_t select_gptr(size_t invalid_count);

  int faulty_unit_;
  std::int64_t faults_to_skip_ = 0;
  const char* fault_kind_ = nullptr;
  dart_team_t destroyed_team_ = DART_TEAM_NULL;
  dart_gptr_t freed_ = DART_GPTR_NULL;
  dart_gptr_t deregistered_ = DART_GPTR_NULL;
  Type strided_ = Type::create_strided(kWord, 2, 1);
  Type custom_ = Type::create_custom(8);
  AffineComposition custom_op_;
};

/// A call of one public function with arguments from an ArgumentGenerator.
struct Call {
  const char* name;
  dart_ret_t (*invoke)(ArgumentGenerator&);
};

const std::vector<Call>& get_local_calls();
const std::vector<Call>& get_collective_calls();

}  // namespace fletch::test
