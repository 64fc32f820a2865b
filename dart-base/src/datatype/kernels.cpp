#include "dart-base/src/datatype/kernels.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <type_traits>
#include <utility>

// The loader picks the widest loop that the processor runs. Sanitizers start too late for that mechanism.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define FLETCH_VECTOR_CLONES __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define FLETCH_VECTOR_CLONES
#endif

namespace fletch {
namespace {

/// Unlike memcpy, this moves a `long double` as a number: reading its padding after the store would defeat store
/// forwarding.
template <typename T>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
  T value;
};

template <typename T>
T load_element(const void* buffer, std::size_t index = 0) {
  return static_cast<const Unaligned<T>*>(buffer)[index].value;
}

template <typename T>
void store_element(T value, void* buffer, std::size_t index = 0) {
  static_cast<Unaligned<T>*>(buffer)[index].value = value;
}

/// Converts integers to unsigned, so that overflow wraps around instead of being undefined.
template <typename T>
auto to_wrapping_type(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
  } else {
    return value;
  }
}

template <int Op, typename T>
T apply_op(T in, T old) {
  if constexpr (Op == DART_OP_MIN) return std::min(old, in);
  if constexpr (Op == DART_OP_MAX) return std::max(old, in);
  if constexpr (Op == DART_OP_SUM) return static_cast<T>(to_wrapping_type(in) + to_wrapping_type(old));
  if constexpr (Op == DART_OP_PROD) return static_cast<T>(to_wrapping_type(in) * to_wrapping_type(old));
  if constexpr (Op == DART_OP_BAND) return static_cast<T>(in & old);
  if constexpr (Op == DART_OP_BOR) return static_cast<T>(in | old);
  if constexpr (Op == DART_OP_BXOR) return static_cast<T>(in ^ old);
  if constexpr (Op == DART_OP_LAND) return static_cast<T>(in != 0 && old != 0);
  if constexpr (Op == DART_OP_LOR) return static_cast<T>(in != 0 || old != 0);
  if constexpr (Op == DART_OP_LXOR) return static_cast<T>((in != 0) != (old != 0));
  return in;
}

template <int Op, typename T>
void apply_at(const void* in, void* inout, std::size_t index) {
  const T value = load_element<T>(in, index);
  const T old = load_element<T>(inout, index);
  if constexpr (sizeof(T) > sizeof(std::uint64_t) && (Op == DART_OP_MIN || Op == DART_OP_MAX)) {
    // These have no vector form, and their stores are slow.
    if (Op == DART_OP_MIN ? value < old : old < value) store_element(value, inout, index);
  } else {
    store_element(apply_op<Op>(value, old), inout, index);
  }
}

template <int Op, typename T>
FLETCH_VECTOR_CLONES void combine_elements(const void* in, void* inout, std::size_t count, void* /*unused*/) {
  if constexpr (Op == DART_OP_MINMAX) {
    for (std::size_t pair = 0; pair < count; pair += 2) {
      apply_at<DART_OP_MIN, T>(in, inout, pair + DART_OP_MINMAX_MIN);
      apply_at<DART_OP_MAX, T>(in, inout, pair + DART_OP_MINMAX_MAX);
    }
  } else if constexpr (Op == DART_OP_REPLACE && sizeof(T) > sizeof(std::uint64_t)) {
    std::memmove(inout, in, count * sizeof(T));
  } else if constexpr (Op != DART_OP_NO_OP) {
    for (std::size_t index = 0; index < count; ++index) apply_at<Op, T>(in, inout, index);
  }
}

template <typename T>
FLETCH_VECTOR_CLONES void add_scaled(const void* in, void* inout, std::size_t count, void* scale) {
  const T factor = load_element<T>(scale);
  for (std::size_t index = 0; index < count; ++index) {
    const T product = apply_op<DART_OP_PROD>(factor, load_element<T>(in, index));
    store_element(apply_op<DART_OP_SUM>(product, load_element<T>(inout, index)), inout, index);
  }
}

/// On x86 an atomic instruction is a full fence. Elsewhere, later plain loads could be reordered before it.
void fence_after_atomic() {
#ifndef __x86_64__
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

template <int Op, typename T>
T update_word(T& word, T operand) {
  const std::atomic_ref shared(word);
  if constexpr (Op == DART_OP_REPLACE) return shared.exchange(operand);
  if constexpr (Op == DART_OP_SUM && std::is_integral_v<T>) return shared.fetch_add(operand);
  T old = shared.load(std::memory_order_relaxed);
  while (!shared.compare_exchange_weak(old, apply_op<Op>(operand, old))) {
  }
  return old;
}

template <int Op, typename T>
void fetch_element(void* target, const void* value, void* result) {
  if constexpr (Op != DART_OP_NO_OP && sizeof(T) <= sizeof(std::uint64_t)) {
    if (is_atomic_word(target, sizeof(T))) [[likely]] {
      store_element(update_word<Op>(*static_cast<T*>(target), load_element<T>(value)), result);
      return fence_after_atomic();
    }
  }
  const T old = load_element<T>(target);
  if constexpr (Op != DART_OP_NO_OP) store_element(apply_op<Op>(load_element<T>(value), old), target);
  store_element(old, result);
}

template <typename T>
void compare_and_swap_element(void* target, const void* value, const void* compare, void* result) {
  T old = load_element<T>(compare);
  if (is_atomic_word(target, sizeof(T))) {
    std::atomic_ref(*static_cast<T*>(target)).compare_exchange_strong(old, load_element<T>(value));
    fence_after_atomic();
  } else if (load_element<T>(target) == old) {
    store_element(load_element<T>(value), target);
  } else {
    old = load_element<T>(target);
  }
  store_element(old, result);
}

template <int Op, typename T>
constexpr Kernel make_kernel() {
  constexpr bool needs_integers = Op >= DART_OP_BAND && Op <= DART_OP_LXOR;
  if constexpr (Op == DART_OP_UNDEFINED || (needs_integers && !std::is_integral_v<T>)) {
    return {};
  } else if constexpr (Op == DART_OP_MINMAX) {
    return {combine_elements<Op, T>, nullptr};
  } else {
    return {combine_elements<Op, T>, fetch_element<Op, T>};
  }
}

template <typename T>
constexpr std::array<Kernel, DART_OP_LAST> make_kernel_row() {
  return []<int... Ops>(std::integer_sequence<int, Ops...>) {
    return std::array<Kernel, DART_OP_LAST>{make_kernel<Ops, T>()...};
  }(std::make_integer_sequence<int, DART_OP_LAST>());
}

static_assert(sizeof(long) == sizeof(long long), "Fletch needs a 64-bit platform");

}  // namespace

void compare_and_swap_word(void* target, std::size_t size, const void* value, const void* compare, void* result) {
  if (size == sizeof(std::uint64_t)) return compare_and_swap_element<std::uint64_t>(target, value, compare, result);
  if (size == sizeof(std::uint32_t)) return compare_and_swap_element<std::uint32_t>(target, value, compare, result);
  if (size == sizeof(std::uint16_t)) return compare_and_swap_element<std::uint16_t>(target, value, compare, result);
  compare_and_swap_element<std::uint8_t>(target, value, compare, result);
}

constinit const KernelTable kKernels = {{{},
                                         make_kernel_row<unsigned char>(),
                                         make_kernel_row<short>(),
                                         make_kernel_row<int>(),
                                         make_kernel_row<unsigned>(),
                                         make_kernel_row<long>(),
                                         make_kernel_row<unsigned long>(),
                                         make_kernel_row<long>(),
                                         make_kernel_row<unsigned long>(),
                                         make_kernel_row<float>(),
                                         make_kernel_row<double>(),
                                         make_kernel_row<long double>()}};

constinit const std::array<dart_operator_t, DART_TYPE_LAST> kScaledSums = {nullptr,
                                                                           add_scaled<unsigned char>,
                                                                           add_scaled<short>,
                                                                           add_scaled<int>,
                                                                           add_scaled<unsigned>,
                                                                           add_scaled<long>,
                                                                           add_scaled<unsigned long>,
                                                                           add_scaled<long>,
                                                                           add_scaled<unsigned long>,
                                                                           add_scaled<float>,
                                                                           add_scaled<double>,
                                                                           add_scaled<long double>};

}  // namespace fletch
