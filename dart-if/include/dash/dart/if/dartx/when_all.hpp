// Futures for several operations together.
#pragma once

#include <dash/dart/if/dartx/future.hpp>

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace dartx {
namespace detail {

template <typename... T>
struct FutureTuple {
  std::tuple<Future<T>...> futures;

  [[nodiscard]] bool ready() {
    // Tests all of them, since a test also runs continuations, which may start further operations.
    return std::apply([](auto&... future) { return (0U + ... + (future.ready() ? 1U : 0U)); }, futures) == sizeof...(T);
  }
};

template <typename T>
struct FutureVector {
  std::vector<Future<T>> futures;
  std::size_t first_pending = 0;

  [[nodiscard]] bool ready() {
    for (std::size_t index = first_pending; index < futures.size(); ++index) {
      if (futures[index].ready() && index == first_pending) {
        ++first_pending;
      }
    }
    return first_pending == futures.size();
  }
};

/// Waits, and returns a tuple of the result, or an empty one if T is void.
template <typename T>
auto take_as_tuple(Future<T>& future) {
  if constexpr (std::is_void_v<T>) {
    future.wait();
    return std::tuple<>();
  } else {
    return std::tuple<T>(std::move(future.wait()));
  }
}

}  // namespace detail

/// A future for the tuple of the results that are not void, or a Future<> if all are. If operations fail, it throws the
/// first one's error after all have ended.
template <typename... T>
auto when_all(Future<T>... futures) {
  return detail::make_continuation(
      detail::FutureTuple<T...>{{std::move(futures)...}}, [](detail::FutureTuple<T...>& source) {
        std::apply([](auto&... future) { (future.wait(), ...); }, source.futures);
        if constexpr (!(std::is_void_v<T> && ...)) {
          return std::apply([](auto&... future) { return std::tuple_cat(detail::take_as_tuple(future)...); },
                            source.futures);
        }
      });
}

/// The same for a vector of results.
template <typename T>
auto when_all(std::vector<Future<T>> futures) {
  return detail::make_continuation(detail::FutureVector<T>{std::move(futures)}, [](detail::FutureVector<T>& source) {
    if constexpr (std::is_void_v<T>) {
      for (Future<T>& future : source.futures) {
        future.wait();
      }
    } else {
      std::vector<T> results;
      results.reserve(source.futures.size());
      for (Future<T>& future : source.futures) {
        results.push_back(std::move(future.wait()));
      }
      return results;
    }
  });
}

}  // namespace dartx
