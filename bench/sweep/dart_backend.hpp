#pragma once

#include <dash/dart/if/dart.h>
#ifdef FLETCH_EXTENSIONS
#include <dash/dart/if/dartx_mpi.h>
#endif

#include "bench/sweep/backend.hpp"

namespace fletch::bench {

/// Returns whether threads may call DART.
inline bool start_dart() {
  int argc = 0;
  char** argv = nullptr;
  dart_thread_support_level_t level = DART_THREAD_SINGLE;
  check_status(has_thread_multiple() ? dart_init_thread(&argc, &argv, &level) : dart_init(&argc, &argv));
  return level == DART_THREAD_MULTIPLE;
}

inline void add_longs_for_dart(const void* in, void* inout, std::size_t count, void* /*user_data*/) {
  add_longs(in, inout, count);
}

/// Repeats `start(&handle)` and a wait.
template <typename Start>
Batch repeat_start_wait(Start start) {
  return repeat_create_destroy<dart_handle_t>(start, [](dart_handle_t handle) { return dart_wait(&handle); });
}

/// The blocks of a layout, as dart_type_create_indexed takes them.
class BlockLayout {
 public:
  explicit BlockLayout(const CaseSpec& spec) : spec_(spec) {}

  /// Creates the target datatype. For a contiguous layout, creates a custom type of 24 bytes.
  dart_ret_t create_type(dart_datatype_t* type) const {
    if (spec_.layout == Layout::kIndexed) {
      return dart_type_create_indexed(spec_.type, starts_.size(), lengths_.data(), starts_.data(), type);
    }
    return spec_.layout == Layout::kStrided ? dart_type_create_strided(spec_.type, 2 * spec_.block, spec_.block, type)
                                            : dart_type_create_custom(24, type);
  }

 private:
  CaseSpec spec_;
  std::vector<std::size_t> starts_ = spec_.get_block_starts<std::size_t>();
  std::vector<std::size_t> lengths_ = std::vector<std::size_t>(starts_.size(), spec_.block);
};

Batch make_dart_one_sided_batch(const CaseSpec& spec, const Buffers& buffers, dart_gptr_t target_address,
                                dart_datatype_t target_type);

/// For the cases that move no data.
std::unique_ptr<Fixture> make_dart_resource_fixture(const CaseSpec& spec, const Buffers& buffers);

}  // namespace fletch::bench
