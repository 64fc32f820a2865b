// Collectives that combine elements, with a dartx::Op or a function.
#pragma once

#include <dash/dart/if/dartx/collectives.hpp>

#include <cstddef>
#include <cstring>
#include <iterator>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

namespace dartx {

/// An Op on a basic type, or an associative `T(T, T)` that does not throw. It gets lower ranks on its left.
template <typename F, typename T>
concept Combines = (std::is_same_v<F, Op> && Basic<T>) || std::is_invocable_r_v<T, F&, const T&, const T&>;

namespace detail {

/// Describes a function on T to the runtime, which keeps this object's address.
template <typename T, typename F>
class Operation {
 public:
  explicit Operation(F function) : function_(std::move(function)) {
    check(dart_op_create(combine, &function_, false, type(), false, op_.address()));
  }
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation() = default;

  [[nodiscard]] dart_datatype_t type() const noexcept { return type_.get(); }
  [[nodiscard]] dart_operation_t get() const noexcept { return op_.get(); }

 private:
  // Copies each element, since the runtime's buffers need not be aligned for T.
  static void combine(const void* in, void* inout, std::size_t count, void* function) noexcept {
    for (std::size_t offset = 0; offset < count * sizeof(T); offset += sizeof(T)) {
      T left;
      T right;
      std::memcpy(static_cast<void*>(&left), static_cast<const std::byte*>(in) + offset, sizeof(T));
      std::memcpy(static_cast<void*>(&right), static_cast<std::byte*>(inout) + offset, sizeof(T));
      right = (*static_cast<F*>(function))(left, right);
      std::memcpy(static_cast<std::byte*>(inout) + offset, static_cast<const void*>(&right), sizeof(T));
    }
  }

  F function_;
  Datatype<T> type_;
  UniqueHandle<dart_operation_t, DART_OP_UNDEFINED, dart_op_destroy> op_;
};

template <typename T>
class Operation<T, Op> {
 public:
  explicit Operation(Op op) noexcept : op_(op) {}

  [[nodiscard]] dart_datatype_t type() const noexcept { return kBasicType<T>; }
  [[nodiscard]] dart_operation_t get() const noexcept { return static_cast<dart_operation_t>(op_); }

 private:
  Op op_;
};

template <typename R, typename F>
void run_reduction(decltype(dart_allreduce) call, const char* name, TeamView team, const R& in, Output<R> out, F op) {
  const Operation<Element<R>, F> operation(std::move(op));
  run_size_checked(name, "out.size()", out.size(), std::size(in), operation.type(), [&](auto type) {
    return call(std::data(in), out.data(), std::size(in), type, operation.get(), team.id());
  });
}

}  // namespace detail

template <Range R, Combines<Element<R>> F>
void allreduce(TeamView team, const R& in, Output<R> out, F op) {
  detail::run_reduction(dart_allreduce, "dartx::allreduce", team, in, out, std::move(op));
}

template <Plain T, Combines<T> F>
[[nodiscard]] T allreduce(TeamView team, const T& value, F op) {
  T result;
  allreduce(team, std::span(&value, 1), {&result, 1}, std::move(op));
  return result;
}

/// `out` is significant on the root only.
template <Range R, Combines<Element<R>> F>
void reduce(TeamView team, const R& in, Output<R> out, F op, int root) {
  const detail::Operation<Element<R>, F> operation(std::move(op));
  const std::size_t expected = team.rank() == root ? std::size(in) : out.size();
  detail::run_size_checked("dartx::reduce", "out.size()", out.size(), expected, operation.type(), [&](auto type) {
    return dart_reduce(std::data(in), out.data(), std::size(in), type, operation.get(), root, team.id());
  });
}

/// Rank r receives the reduction over ranks 0 to r.
template <Range R, Combines<Element<R>> F>
void inclusive_scan(TeamView team, const R& in, Output<R> out, F op) {
  detail::run_reduction(dartx_scan, "dartx::inclusive_scan", team, in, out, std::move(op));
}

/// Rank r receives the reduction over ranks 0 to r - 1. Rank 0's `out` stays as it is.
template <Range R, Combines<Element<R>> F>
void exclusive_scan(TeamView team, const R& in, Output<R> out, F op) {
  detail::run_reduction(dartx_exscan, "dartx::exclusive_scan", team, in, out, std::move(op));
}

template <Plain T, Combines<T> F>
[[nodiscard]] T inclusive_scan(TeamView team, const T& value, F op) {
  T result = value;
  inclusive_scan(team, std::span(&value, 1), {&result, 1}, std::move(op));
  return result;
}

/// Rank 0 receives `T{}`.
template <Plain T, Combines<T> F>
[[nodiscard]] T exclusive_scan(TeamView team, const T& value, F op) {
  T result{};
  exclusive_scan(team, std::span(&value, 1), {&result, 1}, std::move(op));
  return result;
}

/// The elements of `in` and `out` must outlive the future, so `in` cannot be a temporary container.
template <Range R, Combines<Element<R>> F>
  requires std::ranges::borrowed_range<R>
Future<> allreduce_async(TeamView team, R&& in, Output<R> out, F op) {
  const auto operation = std::make_shared<detail::Operation<Element<R>, F>>(std::move(op));
  Future<> future;
  detail::run_size_checked(
      "dartx::allreduce_async", "out.size()", out.size(), std::size(in), operation->type(), [&](auto type) {
        dart_handle_t request = nullptr;
        const dart_ret_t code =
            dartx_iallreduce(std::data(in), out.data(), std::size(in), type, operation->get(), team.id(), &request);
        future = Future<>(request, operation);
        return code;
      });
  return future;
}

/// The future keeps its own copy of `value` and `op`.
template <Plain T, Combines<T> F>
Future<T> allreduce_async(TeamView team, const T& value, F op) {
  struct State {
    State(const T& first, F function) : in(first), out(first), operation(std::move(function)) {}
    T in;
    T out;
    detail::Operation<T, F> operation;
  };
  const auto state = std::make_shared<State>(value, std::move(op));
  dart_handle_t request = nullptr;
  check(dartx_iallreduce(&state->in, &state->out, 1, state->operation.type(), state->operation.get(), team.id(),
                         &request));
  return Future<T>(request, {state, &state->out});
}

}  // namespace dartx
