// The sweep in OpenSHMEM 1.4, as far as it has the operations.

#include <shmem.h>

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "bench/sweep/backend.hpp"

namespace fletch::bench {
namespace {

/// Returns the member of `functions` whose type is `Function`, or null. OpenSHMEM has one function name per type.
template <typename Function, typename... Functions>
Function select_by_type(Functions... functions) {
  Function found = nullptr;
  auto consider = [&found](auto function) {
    if constexpr (std::is_same_v<decltype(function), Function>) {
      found = function;
    }
  };
  (consider(functions), ...);
  return found;
}

#define SHMEM_REDUCES_INTEGERS(op) \
  shmem_short_##op##_to_all, shmem_int_##op##_to_all, shmem_long_##op##_to_all, shmem_longlong_##op##_to_all
#define SHMEM_REDUCES_NUMBERS(op) \
  SHMEM_REDUCES_INTEGERS(op), shmem_float_##op##_to_all, shmem_double_##op##_to_all, shmem_longdouble_##op##_to_all
#define SHMEM_UPDATES_INTEGERS(op)                                                                \
  shmem_int_atomic_##op, shmem_uint_atomic_##op, shmem_long_atomic_##op, shmem_ulong_atomic_##op, \
      shmem_longlong_atomic_##op, shmem_ulonglong_atomic_##op
#define SHMEM_UPDATES_NUMBERS(op) SHMEM_UPDATES_INTEGERS(op), shmem_float_atomic_##op, shmem_double_atomic_##op

template <typename T, typename Reduce = void (*)(T*, const T*, int, int, int, int, T*, long*)>
Reduce find_reduction(dart_operation_t op) {
  switch (op) {
    case DART_OP_MIN:
      return select_by_type<Reduce>(SHMEM_REDUCES_NUMBERS(min));
    case DART_OP_MAX:
      return select_by_type<Reduce>(SHMEM_REDUCES_NUMBERS(max));
    case DART_OP_SUM:
      return select_by_type<Reduce>(SHMEM_REDUCES_NUMBERS(sum));
    case DART_OP_PROD:
      return select_by_type<Reduce>(SHMEM_REDUCES_NUMBERS(prod));
    case DART_OP_BAND:
      return select_by_type<Reduce>(SHMEM_REDUCES_INTEGERS(and));
    case DART_OP_BOR:
      return select_by_type<Reduce>(SHMEM_REDUCES_INTEGERS(or));
    case DART_OP_BXOR:
      return select_by_type<Reduce>(SHMEM_REDUCES_INTEGERS(xor));
    default:
      return nullptr;
  }
}

/// Without and, or and xor, which Open MPI 4.1 over UCX computes wrongly.
template <typename T, typename Fetch = T (*)(T*, T, int)>
Fetch find_fetch_op(dart_operation_t op) {
  switch (op) {
    case DART_OP_SUM:
      return select_by_type<Fetch>(SHMEM_UPDATES_INTEGERS(fetch_add));
    case DART_OP_REPLACE:
      return select_by_type<Fetch>(SHMEM_UPDATES_NUMBERS(swap));
    default:
      return nullptr;
  }
}

/// Zeroed memory on the symmetric heap.
class SymmetricBuffer {
 public:
  explicit SymmetricBuffer(std::size_t bytes) : memory_(shmem_align(4096, bytes)) {
    require(memory_ != nullptr, "the symmetric heap is too small: raise SHMEM_SYMMETRIC_HEAP_SIZE");
    std::memset(memory_, 0, bytes);
  }
  SymmetricBuffer(const SymmetricBuffer&) = delete;
  SymmetricBuffer& operator=(const SymmetricBuffer&) = delete;
  ~SymmetricBuffer() { shmem_free(memory_); }
  template <typename T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(memory_);
  }

 private:
  void* memory_;
};

/// Builds the batch of a case. Each function returns an empty batch if OpenSHMEM lacks the operation.
struct BatchFactory {
  CaseSpec spec;
  Buffers slice = {};
  void* scratch = nullptr;
  long* sync_arrays = nullptr;

  [[nodiscard]] Batch make_batch() const {
    if (spec.memory != Memory::kCollective || spec.threads > 1) {
      return {};
    }
    if (spec.is_put() || spec.is_get()) {
      return spec.layout == Layout::kContiguous ? make_transfer_batch() : make_strided_batch();
    }
    if (spec.is_one_sided() || spec.call == Call::kAllreduce) {
      return visit_type(spec.type, [this](auto zero) {
        return spec.is_one_sided() ? make_atomic_batch<decltype(zero)>() : make_allreduce_batch<decltype(zero)>();
      });
    }
    return spec.moves_data() ? make_data_movement_batch() : make_resource_batch();
  }

  [[nodiscard]] Batch make_transfer_batch() const {
    const int target_rank = get_unit_count() - 1;
    const std::size_t bytes = spec.bytes() / spec.get_piece_count();
    if (spec.completion == Completion::kBlocking && spec.is_get()) {
      return repeat([slice = slice, bytes, target_rank](std::size_t) {
        shmem_getmem(slice.recv, slice.exposed, bytes, target_rank);
      });
    }
    if (spec.completion == Completion::kSignal) {
      return repeat([slice = slice, bytes, target_rank, offset = spec.get_signal_offset()](std::size_t) {
        shmem_putmem(slice.exposed, slice.send, bytes, target_rank);
        shmem_fence();
        shmem_long_atomic_set(reinterpret_cast<long*>(slice.exposed + offset), 1, target_rank);
        shmem_quiet();
      });
    }
    auto* put = spec.completion == Completion::kBlocking ? shmem_putmem : shmem_putmem_nbi;
    auto start = [bytes, target_rank, call = spec.is_put() ? put : shmem_getmem_nbi,
                  target = spec.is_put() ? slice.exposed : slice.recv,
                  source = spec.is_put() ? slice.send : slice.exposed](std::size_t, std::size_t offset) {
      call(target + offset, source + offset, bytes, target_rank);
    };
    return repeat_in_pieces(spec, start, shmem_quiet);
  }

  [[nodiscard]] Batch make_strided_batch() const {
    if (spec.layout != Layout::kStrided || spec.block > 8) {
      return {};
    }
    return repeat([slice = slice, is_put = spec.is_put(), put = spec.block == 4 ? shmem_iput32 : shmem_iput64,
                   get = spec.block == 4 ? shmem_iget32 : shmem_iget64, blocks = spec.count / spec.block,
                   target_rank = get_unit_count() - 1](std::size_t) {
      is_put ? put(slice.exposed, slice.send, 2, 1, blocks, target_rank)
             : get(slice.recv, slice.exposed, 1, 2, blocks, target_rank);
      shmem_quiet();
    });
  }

  template <typename T>
  [[nodiscard]] Batch make_atomic_batch() const {
    const int target_rank = get_unit_count() - 1;
    auto* word = reinterpret_cast<T*>(slice.exposed);
    auto* operands = reinterpret_cast<T*>(slice.send);
    auto* result = reinterpret_cast<T*>(slice.recv);
    if (spec.call == Call::kAccumulate) {
      return {};
    }
    if (spec.call == Call::kCompareAndSwap) {
      if (sizeof(T) < sizeof(long)) {
        return {};  // Open MPI 4.1 overruns its stack there.
      }
      const auto swap = select_by_type<T (*)(T*, T, T, int)>(SHMEM_UPDATES_INTEGERS(compare_swap));
      return swap ? repeat([=](std::size_t i) {
        *result = swap(word, operands[(i + 1) % 2], operands[i % 2], target_rank);
      })
                  : Batch();
    }
    if (spec.op == DART_OP_NO_OP) {
      const auto load = select_by_type<T (*)(const T*, int)>(SHMEM_UPDATES_NUMBERS(fetch));
      return load ? repeat([=](std::size_t) { *result = load(word, target_rank); }) : Batch();
    }
    const auto fetch = find_fetch_op<T>(spec.op);
    return fetch ? repeat([=](std::size_t) { *result = fetch(word, *operands, target_rank); }) : Batch();
  }

  /// Repeats `call(first, size, sync)`. Successive collectives may not share their synchronization array.
  template <typename Collective>
  [[nodiscard]] Batch repeat_collective(Collective call) const {
    return repeat([call, first = spec.get_first_unit(), size = spec.get_team_size(),
                   arrays = sync_arrays](std::size_t i) { call(first, size, arrays + i % 2 * SHMEM_SYNC_SIZE); });
  }

  template <typename T>
  [[nodiscard]] Batch make_allreduce_batch() const {
    const auto reduce = find_reduction<T>(spec.op);
    auto call = [reduce, recv = reinterpret_cast<T*>(slice.recv), send = reinterpret_cast<T*>(slice.send),
                 n = static_cast<int>(spec.count), work_array = static_cast<T*>(scratch)](
                    int first, int size, long* sync) { reduce(recv, send, n, first, 0, size, work_array, sync); };
    return reduce ? repeat_collective(call) : Batch();
  }

  [[nodiscard]] Batch make_data_movement_batch() const {
    if (spec.call == Call::kBarrier) {
      return spec.subteam
                 ? repeat_collective([](int first, int size, long* sync) { shmem_barrier(first, 0, size, sync); })
                 : repeat([](std::size_t) { shmem_barrier_all(); });
    }
    const std::size_t words = spec.bytes() / 8;
    auto repeat_exchange = [this, words](auto* call) {
      return repeat_collective([call, slice = slice, words](int first, int size, long* sync) {
        call(slice.recv, slice.send, words, first, 0, size, sync);
      });
    };
    if (spec.bytes() % 8 != 0) {
      return {};
    }
    switch (spec.call) {
      case Call::kBcast:
        return repeat_collective([data = slice.send, words](int first, int size, long* sync) {
          shmem_broadcast64(data, data, words, 0, first, 0, size, sync);
        });
      case Call::kAllgather:
        return repeat_exchange(shmem_fcollect64);
      case Call::kAllgatherv:
        return repeat_exchange(shmem_collect64);
      case Call::kAlltoall:
        return repeat_exchange(shmem_alltoall64);
      default:
        return {};
    }
  }

  [[nodiscard]] Batch make_resource_batch() const {
    auto* lock = static_cast<long*>(scratch);
    if (spec.takes_lock()) {
      return repeat_lock_unlock(
          spec, [lock] { shmem_set_lock(lock); }, [lock] { return shmem_test_lock(lock) == 0; },
          [lock] { shmem_clear_lock(lock); });
    }
    auto allocate = [bytes = spec.bytes()](std::size_t) { shmem_free(shmem_malloc(bytes)); };
    return spec.call == Call::kAllocate ? repeat(allocate) : Batch();
  }
};

class ShmemFixture : public Fixture {
 public:
  ShmemFixture(const CaseSpec& spec, const Buffers& buffers) : Fixture(spec, buffers) {
    if (spec.is_one_sided()) {
      buffers_.exposed = first_.as<std::byte>();
    } else {
      buffers_ = {first_.as<std::byte>(), second_.as<std::byte>()};
    }
    std::fill_n(sync_arrays_.as<long>(), 2 * SHMEM_SYNC_SIZE, SHMEM_SYNC_VALUE);
    shmem_barrier_all();
  }

  Batch make_batch(std::size_t thread_index) override {
    return BatchFactory{spec_, buffers_.get_thread_slice(spec_, thread_index), scratch_.as<void>(),
                        sync_arrays_.as<long>()}
        .make_batch();
  }

 private:
  static constexpr std::size_t kMinBytes = 4096;
  SymmetricBuffer first_{spec_.moves_data() ? spec_.get_buffer_bytes() : kMinBytes};
  SymmetricBuffer second_{spec_.moves_data() && !spec_.is_one_sided() ? spec_.get_buffer_bytes() : kMinBytes};
  SymmetricBuffer scratch_{(spec_.call == Call::kAllreduce ? spec_.bytes() : 0) + kMinBytes};
  SymmetricBuffer sync_arrays_{2 * SHMEM_SYNC_SIZE * sizeof(long)};
};

class ShmemBackend : public Backend {
 public:
  ShmemBackend() { shmem_init(); }
  ~ShmemBackend() override { shmem_finalize(); }
  [[nodiscard]] std::string name() const override { return "OpenSHMEM"; }

  std::unique_ptr<Fixture> make_fixture(const CaseSpec& spec, const Buffers& buffers) override {
    return BatchFactory{spec, buffers}.make_batch() ? std::make_unique<ShmemFixture>(spec, buffers) : nullptr;
  }
};

}  // namespace
}  // namespace fletch::bench

fletch::bench::Backend* make_backend() { return new fletch::bench::ShmemBackend; }
