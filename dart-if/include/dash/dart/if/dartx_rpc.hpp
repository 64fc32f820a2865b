// Remote calls in C++20, over the dartx_rpc_* functions. Needs cereal's headers. docs/remote-calls.md has the rules.
#pragma once

#include <dash/dart/if/dartx.hpp>
#include <dash/dart/if/dartx/rpc_dispatch.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

namespace dartx {

/// Collective. Returns once all calls on `team` have run, those made by handlers too. If the handler of a send has
/// thrown on any member, this throws on all.
inline void rpc_barrier(TeamView team) { check(dartx_rpc_barrier(team.id())); }

/// Runs the handlers of calls that have arrived, and starts sending all buffered calls. Does not block.
inline void rpc_progress() { check(dartx_rpc_progress()); }

template <typename Signature>
class Rpc;

/// A function that each member of a team provides and any member can call. Created and destroyed collectively; the
/// destructor first completes all calls on the team.
template <typename Result, typename... Parameters>
  requires(std::is_void_v<Result> || Serializable<Result>) && (detail::Parameter<Parameters> && ...)
class Rpc<Result(Parameters...)> {
 public:
  template <std::invocable<Parameters...> Handler>
  Rpc(TeamView team, Handler handler)
      : endpoint_(team, std::make_unique<detail::Dispatcher<Handler, Result, Parameters...>>(std::move(handler))) {}

  /// Runs the handler on `rank` and discards its result. The arguments are reusable on return.
  void send(int rank, const Parameters&... arguments) const {
    detail::append_item(endpoint_, rank, detail::kSend, detail::to_wire(arguments)...);
  }

  /// The same, with a future for the result or the exception. Destroying the future does not wait.
  Future<Result> call(int rank, const Parameters&... arguments) const {
    auto pending = std::make_unique<detail::PendingCall<Result>>(handle(), rank);
    pending->start([&](detail::Token token) {
      detail::append_item(endpoint_, rank, detail::kCall, token, detail::to_wire(arguments)...);
    });
    return Future<Result>(std::move(pending));
  }

  /// Null after a move.
  [[nodiscard]] dartx_rpc_t handle() const noexcept { return endpoint_.handle(); }

 private:
  detail::UniqueEndpoint endpoint_;
};

namespace detail {

template <typename Function>
struct DecayedSignature;
template <typename Result, typename... Parameters>
struct DecayedSignature<std::function<Result(Parameters...)>> {
  using type = std::remove_cvref_t<Result>(std::remove_cvref_t<Parameters>...);
};

}  // namespace detail

template <typename Handler>
Rpc(TeamView, Handler)
    -> Rpc<typename detail::DecayedSignature<decltype(std::function(std::declval<Handler>()))>::type>;

}  // namespace dartx
