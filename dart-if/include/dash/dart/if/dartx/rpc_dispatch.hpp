// The implementation of dartx::Rpc: the items of sends, calls and replies, and the loops that run them.
#pragma once

#include <dash/dart/if/dartx/future.hpp>
#include <dash/dart/if/dartx/serialization.hpp>
#include <dash/dart/if/dartx/team.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace dartx::detail {

/// A handler may also take a string_view, which is valid until it returns.
template <typename T>
concept Parameter = Serializable<T> || std::same_as<T, std::string_view>;

/// The kinds of items. A send holds the arguments; the others hold a Token, then arguments, a result or a message.
enum ItemKind : int { kSend, kCall, kResult, kFailure };

/// The address of a CallState on the caller.
using Token = std::uintptr_t;

/// Takes values, and is out of line, so that the inline path keeps its arguments in registers.
template <typename... Wires>
[[gnu::noinline]] void send_item(dartx_rpc_t rpc, int rank, ItemKind kind, std::size_t size, Wires... wires) {
  std::array<char, 256> small_item;
  const auto large_item = size > small_item.size() ? std::make_unique_for_overwrite<char[]>(size) : nullptr;
  char* const item = large_item ? large_item.get() : small_item.data();
  *item = 0;
  [[maybe_unused]] char* cursor = item;
  (write_wire(cursor, wires), ...);
  check(dartx_rpc_send(rpc, rank, kind, item, size));
}

/// `owner` is an Endpoint or a UniqueEndpoint. `wires` are results of to_wire. An item without any takes one byte.
template <typename Owner, typename... Wires>
[[gnu::always_inline]] inline void append_item(const Owner& owner, int rank, ItemKind kind, const Wires&... wires) {
  const std::size_t size = ((sizeof...(Wires) == 0 ? 1 : 0) + ... + get_wire_size(wires));
  if (char* cursor = nullptr; dartx_rpc_try_append(&owner.appender, rank, kind, size, &cursor)) [[likely]] {
    (write_wire(cursor, wires), ...);
  } else {
    send_item<Wire<Wires>...>(owner.handle(), rank, kind, size, wires...);
  }
}

/// The message of the exception that is being handled.
inline const char* get_exception_message() noexcept {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

/// Where a reply is stored. Whichever of the reply and the future comes last deletes it.
template <typename Result>
struct CallState {
  int is_complete = 0;
  bool has_future = true;
  std::optional<std::conditional_t<std::is_void_v<Result>, std::monostate, Result>> result;
  std::string failure;  // Significant if `result` is empty.
};

template <typename Result>
class PendingCall final : public PendingResult<Result> {
 public:
  PendingCall(dartx_rpc_t rpc, int rank) : rpc_(rpc), rank_(rank) {}
  ~PendingCall() override {
    if (is_started_ && state_->is_complete == 0) {
      state_.release()->has_future = false;
    }
  }

  template <typename Send>
  void start(Send send) {
    try {
      send(reinterpret_cast<Token>(state_.get()));
      is_started_ = true;
    } catch (const Error& error) {
      is_started_ = error.code() != DART_ERR_INVAL;  // Other errors can arise after the item is buffered.
      throw;
    }
  }

  bool test() override {
    if (state_->is_complete == 0) {
      if (std::this_thread::get_id() != owner_thread_) {
        throw Error(DART_ERR_INVAL, "dartx::Future::ready: the call to rank " + std::to_string(rank_) +
                                        " belongs to another thread, and only that one can complete it");
      }
      check(dartx_rpc_progress());
    }
    return state_->is_complete != 0;
  }

  std::add_lvalue_reference_t<Result> wait() override {
    if (state_->is_complete == 0) {
      check(dartx_rpc_wait(rpc_, rank_, &state_->is_complete));
    }
    if (!state_->result) {
      throw Error(DART_ERR_OTHER,
                  "dartx::Rpc::call: the handler failed on rank " + std::to_string(rank_) + ": " + state_->failure);
    }
    if constexpr (!std::is_void_v<Result>) {
      return *state_->result;
    }
  }

 private:
  std::unique_ptr<CallState<Result>> state_ = std::make_unique<CallState<Result>>();
  dartx_rpc_t rpc_;  // Valid while the call is incomplete, since its destruction completes all calls.
  int rank_;
  std::thread::id owner_thread_ = std::this_thread::get_id();
  bool is_started_ = false;
};

/// The part of an Rpc that the runtime refers to.
struct Endpoint {
  Endpoint() = default;
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint() = default;

  [[nodiscard]] dartx_rpc_t handle() const noexcept { return rpc; }

  dartx_rpc_t rpc = nullptr;
  dartx_rpc_appender_t appender{};
  bool is_abandoned = false;  // Its owner is destroyed, and so may be whatever its handler refers to.
};

template <typename Handler, typename Result, typename... Parameters>
class Dispatcher final : public Endpoint {
 public:
  explicit Dispatcher(Handler handler) : handler_(std::move(handler)) {}

  /// Each loop advances past an item before it can throw, so an exception loses no other item.
  void run_items(int source, int kind, const char* cursor, std::size_t size) noexcept {
    for (const char* const end = cursor + size; cursor != end;) {
      try {
        if (kind == kSend) {
          while (cursor != end) {
            invoke_handler(read_arguments(cursor));
          }
        } else if (kind == kCall) {
          run_call(source, cursor);
        } else {
          store_reply(kind, cursor);
        }
      } catch (...) {
        dartx_rpc_fail(rpc, get_exception_message());
      }
    }
  }

 private:
  using Arguments = std::tuple<Wire<Parameters>...>;

  static Arguments read_arguments(const char*& cursor) {
    cursor += sizeof...(Parameters) == 0 ? 1 : 0;
    return Arguments{read_wire<Parameters>(cursor)...};
  }

  decltype(auto) invoke_handler(const Arguments& arguments) {
    return std::apply([&](const auto&... wires) -> decltype(auto) { return handler_(from_wire<Parameters>(wires)...); },
                      arguments);
  }

  void run_call(int source, const char*& cursor) {
    const auto token = read_wire<Token>(cursor);
    const Arguments arguments{read_wire<Parameters>(cursor)...};
    try {
      if constexpr (std::is_void_v<Result>) {
        invoke_handler(arguments);
        append_item(*this, source, kResult, token);
      } else {
        append_item(*this, source, kResult, token, to_wire<Result>(invoke_handler(arguments)));
      }
    } catch (...) {
      append_item(*this, source, kFailure, token, std::string_view(get_exception_message()));
    }
  }

  static void store_reply(int kind, const char*& cursor) {
    auto* state = reinterpret_cast<CallState<Result>*>(read_wire<Token>(cursor));
    const std::unique_ptr<CallState<Result>> orphan(state->has_future ? nullptr : state);
    state->is_complete = 1;
    try {
      if (kind == kFailure) {
        state->failure = read_wire<std::string>(cursor);
      } else if constexpr (std::is_void_v<Result>) {
        state->result.emplace();
      } else {
        state->result.emplace(from_wire<Result>(read_wire<Result>(cursor)));
      }
    } catch (...) {
      state->failure = get_exception_message();
    }
    if (orphan && !orphan->result) {
      throw Error(DART_ERR_OTHER, "a call whose future was destroyed has failed: " + orphan->failure);
    }
  }

  Handler handler_;
};

/// Registers an Endpoint with the runtime, and owns it. Created and destroyed collectively.
class UniqueEndpoint {
 public:
  /// `Concrete::run_items` is the handler.
  template <std::derived_from<Endpoint> Concrete>
  UniqueEndpoint(TeamView team, std::unique_ptr<Concrete> endpoint) {
    check(dartx_rpc_create(team.id(), &run_unless_abandoned<Concrete>, endpoint.get(), &endpoint->rpc));
    check(dartx_rpc_get_appender(endpoint->rpc, &endpoint->appender));
    appender = endpoint->appender;
    endpoint_ = std::move(endpoint);
  }
  UniqueEndpoint(UniqueEndpoint&& other) noexcept
      : appender(std::exchange(other.appender, {})), endpoint_(std::move(other.endpoint_)) {}
  UniqueEndpoint& operator=(UniqueEndpoint&& other) noexcept {
    if (this != &other) {
      unregister();
      appender = std::exchange(other.appender, {});
      endpoint_ = std::move(other.endpoint_);
    }
    return *this;
  }
  ~UniqueEndpoint() { unregister(); }

  [[nodiscard]] dartx_rpc_t handle() const noexcept { return endpoint_ ? endpoint_->rpc : nullptr; }

  dartx_rpc_appender_t appender{};  // A copy, which saves each send an indirection.

 private:
  template <typename Concrete>
  static void run_unless_abandoned(void* context, int source, int kind, const void* items, std::size_t size) noexcept {
    Concrete& endpoint = *static_cast<Concrete*>(context);
    if (endpoint.is_abandoned) {
      dartx_rpc_fail(endpoint.rpc, "a call has arrived for an Rpc whose collective destruction failed");
    } else {
      endpoint.run_items(source, kind, static_cast<const char*>(items), size);
    }
  }

  /// Handlers can still send through this object while they run in here.
  void unregister() noexcept {
    if (endpoint_) {
      dartx_rpc_destroy(&endpoint_->rpc);
      if (endpoint_->rpc != nullptr) {
        endpoint_.release()->is_abandoned = true;  // The call has failed, and the runtime still refers to it.
      }
    }
  }

  std::unique_ptr<Endpoint> endpoint_;
};

}  // namespace dartx::detail
