#pragma once

#include <dash/dart/if/dartx/pointer.hpp>

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <memory>
#include <thread>
#include <utility>

namespace dartx {
namespace detail {

template <typename T>
inline constexpr bool kIsGlobalPtr = false;
template <typename T>
inline constexpr bool kIsGlobalPtr<GlobalPtr<T>> = true;

}  // namespace detail

/// A basic type or a GlobalPtr.
template <typename T>
concept AtomicValue = Basic<T> || detail::kIsGlobalPtr<T>;

/// Atomic access to one element of global memory. Every call but apply() and fetch_async() is complete on return.
template <AtomicValue T>
class AtomicRef {
 public:
  explicit AtomicRef(GlobalPtr<T> target) noexcept : gptr_(target.handle()) {}

  [[nodiscard]] T load() const { return fetch_and_op(DART_OP_NO_OP, T{}); }
  void store(T value) const { exchange(value); }
  T exchange(T value) const { return fetch(Op::kReplace, value); }
  T fetch_add(T value) const { return fetch(Op::kSum, value); }

  /// Applies `op` and returns the old value.
  T fetch(Op op, T value) const { return fetch_and_op(static_cast<dart_operation_t>(op), value); }

  /// Starts fetch(). Many can be in flight at once.
  Future<T> fetch_async(Op op, T value) const {
    const auto operands = std::make_shared<std::pair<T, T>>(value, T{});
    dart_handle_t request = nullptr;
    check(dartx_fetch_and_op_handle(gptr_, &operands->first, &operands->second, kBasicType<T>,
                                    static_cast<dart_operation_t>(op), &request));
    return Future<T>(request, {operands, &operands->second});
  }
  Future<T> fetch_add_async(T value) const { return fetch_async(Op::kSum, value); }

  /// Applies `op` without waiting; complete at a flush.
  void apply(Op op, T value) const {
    // Fletch copies operands of up to 1 KiB, and unlike the blocking form this call allows aggregation.
    check(dart_accumulate(gptr_, &value, 1, kBasicType<T>, static_cast<dart_operation_t>(op)));
  }

  /// As std::atomic's strong form: on failure, `expected` gets the value found.
  bool compare_exchange(T& expected, T desired) const
    requires std::integral<T>
  {
    T found;
    check(dart_compare_and_swap(gptr_, &desired, &expected, &found, kBasicType<T>));
    check(dart_flush(gptr_));
    return std::exchange(expected, found) == found;
  }

 private:
  [[nodiscard]] T fetch_and_op(dart_operation_t op, T value) const {
    T old;
    check(dart_fetch_and_op(gptr_, &value, &old, kBasicType<T>, op));
    check(dart_flush(gptr_));
    return old;
  }

  dart_gptr_t gptr_;
};

/// Atomic access to a global pointer in global memory. Networks have no atomics on its 16 bytes, so each call locks the
/// first half by swapping in an invalid value, and takes three or four atomic operations. A plain read of the pointer
/// during such a call can see that value.
template <typename T>
class AtomicRef<GlobalPtr<T>> {
 public:
  explicit AtomicRef(GlobalPtr<GlobalPtr<T>> target) noexcept : words_(target.handle()) {}

  [[nodiscard]] GlobalPtr<T> load() const {
    Guard guard(words_);
    return guard.read();
  }
  void store(GlobalPtr<T> value) const { exchange(value); }
  GlobalPtr<T> exchange(GlobalPtr<T> value) const { return Guard(words_).exchange(value); }

  /// As std::atomic's strong form: on failure, `expected` gets the value found.
  bool compare_exchange(GlobalPtr<T>& expected, GlobalPtr<T> desired) const {
    Guard guard(words_);
    const GlobalPtr<T> found = guard.read();
    if (found != expected) {
      expected = found;
      return false;
    }
    guard.exchange(desired);
    return true;
  }

 private:
  using Words = std::array<std::uint64_t, 2>;
  using WordRef = AtomicRef<std::uint64_t>;

  /// Holds the lock, and with it the pointer's first word.
  class Guard {
   public:
    explicit Guard(GlobalPtr<std::uint64_t> words) : words_(words) {
      while ((first_word_ = WordRef(words_).exchange(kLocked)) == kLocked) {
        std::this_thread::yield();
      }
    }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard() {
      std::uint64_t old = 0;
      dart_fetch_and_op(words_.handle(), &first_word_, &old, kBasicType<std::uint64_t>, DART_OP_REPLACE);
      dart_flush(words_.handle());
    }

    [[nodiscard]] GlobalPtr<T> read() const {
      return std::bit_cast<GlobalPtr<T>>(Words{first_word_, WordRef(words_ + 1).load()});
    }
    GlobalPtr<T> exchange(GlobalPtr<T> value) {
      const auto desired = std::bit_cast<Words>(value);
      const std::uint64_t second_word = WordRef(words_ + 1).exchange(desired[1]);
      return std::bit_cast<GlobalPtr<T>>(Words{std::exchange(first_word_, desired[0]), second_word});
    }

   private:
    static constexpr std::uint64_t kLocked = 0xFEFE'FEFE'FEFE'FEFE;  // A negative unit and team that are not null's.

    GlobalPtr<std::uint64_t> words_;
    std::uint64_t first_word_ = 0;
  };

  GlobalPtr<std::uint64_t> words_;
};

/// Waits until `signal cmp value` holds. Returns false on timeout.
inline bool wait_until(GlobalPtr<std::uint64_t> signal, dartx_cmp_t cmp, std::uint64_t value,
                       double timeout_seconds = DARTX_WAIT_FOREVER) {
  const dart_ret_t code = dartx_wait_until(signal.handle(), cmp, value, timeout_seconds, nullptr);
  if (code == DART_PENDING) {
    return false;
  }
  check(code);
  return true;
}

}  // namespace dartx
