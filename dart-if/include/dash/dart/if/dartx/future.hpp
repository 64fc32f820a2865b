#pragma once

#include <dash/dart/if/dartx/types.hpp>

#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace dartx {

/// The operation behind a Future, where that is not a dart_handle_t. Its destructor must leave nothing that still
/// refers to the object.
template <typename T>
class PendingResult {
 public:
  PendingResult() = default;
  PendingResult(const PendingResult&) = delete;
  PendingResult& operator=(const PendingResult&) = delete;
  virtual ~PendingResult() = default;

  /// Makes progress, and returns whether wait() would return at once.
  virtual bool test() = 0;
  /// Blocks, then returns the stored result or throws the operation's error. It may be called repeatedly.
  virtual std::add_lvalue_reference_t<T> wait() = 0;
};

namespace detail {

template <typename T, typename F>
struct ContinuationResult : std::invoke_result<F&, T> {};
template <typename F>
struct ContinuationResult<void, F> : std::invoke_result<F&> {};

}  // namespace detail

/// A function that takes a T, or nothing if T is void.
template <typename F, typename T>
concept Continues = requires { typename detail::ContinuationResult<T, F>::type; };

/// A pending operation and its result. The destructor waits, so that the runtime never accesses a freed buffer.
template <typename T = void>
class [[nodiscard]] Future {
 public:
  using value_type = T;

  /// Takes ownership of `handle`. `result` also keeps alive whatever else the operation needs.
  explicit Future(dart_handle_t handle = nullptr, std::shared_ptr<T> result = {}) noexcept
      : result_(std::move(result)), handle_(handle) {}
  template <std::derived_from<PendingResult<T>> Pending>
  explicit Future(std::unique_ptr<Pending> pending) noexcept : pending_(std::move(pending)) {}
  Future(Future&&) noexcept = default;
  Future& operator=(Future&& other) noexcept {
    handle_ = std::move(other.handle_);  // Waits, so it comes before the old result is freed.
    result_ = std::move(other.result_);
    pending_ = std::move(other.pending_);
    return *this;
  }
  ~Future() = default;

  /// Whether get() would return at once.
  [[nodiscard]] bool ready() {
    if (pending_ != nullptr) {
      return pending_->test();
    }
    std::int32_t done = 0;
    check(dart_test(handle_.address(), &done));
    return done != 0;
  }

  /// Waits until the operation is complete, at its target too. Returns the result, which the future owns.
  std::add_lvalue_reference_t<T> wait() {
    if (pending_ != nullptr) {
      return pending_->wait();
    }
    check(dart_wait(handle_.address()));  // Without a handle too: a put within the node still needs the fence.
    if constexpr (!std::is_void_v<T>) {
      if (result_ == nullptr) {
        throw Error(DART_ERR_INVAL, "dartx::Future::get: the future is empty");
      }
      return *result_;
    }
  }

  /// Waits, and copies the result.
  T get() & { return wait(); }
  /// Waits, and moves the result out.
  T get() && { return static_cast<std::add_rvalue_reference_t<T>>(wait()); }

  /// A future for `function(get())`. If `function` returns a future, the new one stands for that one's result.
  /// `function` runs once, inside the new future's ready(), wait() or get(), and not at all if none is called.
  template <Continues<T> F>
  auto then(F function) &&;

 private:
  std::shared_ptr<T> result_;
  detail::UniqueHandle<dart_handle_t, nullptr, dart_wait> handle_;
  std::unique_ptr<PendingResult<T>> pending_;
};

namespace detail {

template <typename T>
struct FutureValue {
  using type = T;
};
template <typename T>
struct FutureValue<Future<T>> {
  using type = T;
};

template <typename Source, typename F>
using ContinuationValue = typename FutureValue<std::remove_cvref_t<std::invoke_result_t<F&, Source&>>>::type;

/// The result of `function(source)`, which runs once `source.ready()` holds or the caller waits.
template <typename Source, typename F>
class Continuation final : public PendingResult<ContinuationValue<Source, F>> {
  using Value = ContinuationValue<Source, F>;

 public:
  Continuation(Source source, F function) : function_(std::move(function)), source_(std::move(source)) {}

  bool test() override {
    run_function(false);
    return !source_ && (error_ != nullptr || result_.ready());
  }

  std::add_lvalue_reference_t<Value> wait() override {
    run_function(true);
    if (error_ != nullptr) {
      std::rethrow_exception(error_);
    }
    return result_.wait();
  }

 private:
  void run_function(bool may_block) {
    if (!source_) {
      return;
    }
    try {
      if (!may_block && !source_->ready()) {
        return;
      }
      if constexpr (std::is_same_v<std::invoke_result_t<F&, Source&>, Future<Value>>) {
        result_ = function_(*source_);
      } else if constexpr (std::is_void_v<Value>) {
        function_(*source_);
      } else {
        result_ = Future<Value>(nullptr, std::make_shared<Value>(function_(*source_)));
      }
    } catch (...) {
      error_ = std::current_exception();
    }
    source_.reset();  // After an error, this waits for the operations that are still pending.
  }

  F function_;  // Destroyed last, since pending operations may use what it captures.
  std::optional<Source> source_;
  Future<Value> result_;
  std::exception_ptr error_;
};

template <typename Source, typename F>
Future<ContinuationValue<Source, F>> make_continuation(Source source, F function) {
  return Future<ContinuationValue<Source, F>>(
      std::make_unique<Continuation<Source, F>>(std::move(source), std::move(function)));
}

}  // namespace detail

template <typename T>
template <Continues<T> F>
auto Future<T>::then(F function) && {
  return detail::make_continuation(std::move(*this), [next = std::move(function)](Future& source) mutable {
    if constexpr (std::is_void_v<T>) {
      source.wait();
      return std::invoke(next);
    } else {
      return std::invoke(next, std::move(source.wait()));
    }
  });
}

}  // namespace dartx
