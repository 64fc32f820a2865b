#pragma once

#include <dash/dart/if/dartx/reply_collector.hpp>
#include <dash/dart/if/dartx/visitor_dispatch.hpp>

#include <tsl/robin_map.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace dartx {

/// A function object without state, such as std::plus or a lambda without captures. Any unit can construct it.
template <typename F>
concept Stateless = std::is_empty_v<F> && std::default_initializable<F>;

/// A hash map that grows. Each key belongs to one member, which runs all operations on it as remote calls. So they are
/// atomic, and those of one caller on one key run in order. `Hash` must give equal results on all members.
template <Serializable Key, Serializable Value, Stateless Hash = std::hash<Key>>
class DistributedMap {
  /// std::hash of an integer is the identity. The owner takes the upper half of the result, and the table the lower.
  struct MixedHash {
    std::size_t operator()(const Key& key) const {
      std::uint64_t bits = Hash()(key);
      bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
      bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
      return bits ^ (bits >> 32);
    }
  };

 public:
  using Table = tsl::robin_map<Key, Value, MixedHash, std::equal_to<Key>, std::allocator<std::pair<Key, Value>>,
                               !std::is_scalar_v<Key>>;

  explicit DistributedMap(TeamView team)
      : team_(team),
        replies_(team),
        find_(team, [this](int source, std::uint32_t position,
                           const detail::Wire<Key>& key) { answer_find(source, position, key); }),
        visitors_(team, std::make_unique<Dispatcher>(table_)) {}

  [[nodiscard]] int get_owner(const Key& key) const {
    return static_cast<int>((MixedHash()(key) >> 32) * static_cast<std::uint64_t>(team_.size()) >> 32);
  }

  // These return at once, and are complete at the next rpc_barrier. Handlers and visitors may call them.

  void insert_or_assign(const Key& key, const Value& value) { send<Assign>(key, value); }

  /// Inserts `value`, or else replaces the stored value with `combine(stored, value)`.
  template <Stateless Combine>
    requires std::is_invocable_r_v<Value, Combine, Value, Value>
  void insert_or_combine(const Key& key, const Value& value, Combine /*combine*/) {
    send<InsertOrCombine<Combine>>(key, value);
  }

  void erase(const Key& key) { send<Erase>(key); }

  /// Runs `visitor(key, value, arguments...)` on the owner, on a value-initialized value if `key` is new.
  template <Stateless Visitor, Serializable... Arguments>
    requires std::invocable<Visitor, const Key&, Value&, Arguments...> && std::default_initializable<Value>
  void visit(const Key& key, Visitor /*visitor*/, const Arguments&... arguments) {
    send<Visit<Visitor>>(key, arguments...);
  }

  // These are complete on return, so the owners must be running handlers.

  [[nodiscard]] std::optional<Value> find(const Key& key) { return std::move(find_all({&key, 1}).front()); }

  [[nodiscard]] std::vector<std::optional<Value>> find_all(std::span<const Key> keys) {
    std::vector<std::optional<Value>> values(keys.size());
    replies_.collect(values, [&](std::size_t first, std::uint32_t count) {
      for (std::uint32_t position = 0; position < count; ++position) {
        const Key& key = keys[first + position];
        find_.send(get_owner(key), team_.rank(), position, detail::to_wire(key));
        replies_.record_request();
      }
    });
    return values;
  }

  /// Collective, and includes an rpc_barrier. The number of keys on all members.
  [[nodiscard]] std::size_t size() const {
    rpc_barrier(team_);
    return allreduce(team_, table_.size(), Op::kSum);
  }

  /// The caller's own entries, in no order. Any call that runs handlers can invalidate its iterators.
  [[nodiscard]] const Table& local() const noexcept { return table_; }

 private:
  using Dispatcher = detail::VisitorDispatcher<Table>;

  struct Assign {
    void operator()(Table& table, Key&& key, Value&& value) const {
      table.insert_or_assign(std::move(key), std::move(value));
    }
  };
  template <typename Combine>
  struct InsertOrCombine {
    void operator()(Table& table, Key&& key, Value&& value) const {
      auto [entry, is_new] = table.try_emplace(std::move(key), std::move(value));
      if (!is_new) {
        // NOLINTNEXTLINE(bugprone-use-after-move): try_emplace moves only if it inserts.
        entry.value() = Combine()(std::move(entry.value()), std::move(value));
      }
    }
  };
  struct Erase {
    void operator()(Table& table, Key&& key) const { table.erase(key); }
  };
  template <typename Visitor>
  struct Visit {
    template <typename... Arguments>
    void operator()(Table& table, Key&& key, Arguments&&... arguments) const {
      auto entry = table.try_emplace(std::move(key)).first;
      Visitor()(entry.key(), entry.value(), std::forward<Arguments>(arguments)...);
    }
  };

  /// Always replies, since `source` waits. So `key` is decoded in here, where its hook may throw.
  void answer_find(int source, std::uint32_t position, const detail::Wire<Key>& key) const {
    try {
      const auto entry = table_.find(detail::from_wire<Key>(key));
      replies_.reply(source, position,
                     entry != table_.end() ? std::optional<Value>(std::in_place, entry->second) : std::nullopt);
    } catch (...) {
      replies_.reply_with_failure(source, detail::get_exception_message());
    }
  }

  template <typename Visitor, typename... Arguments>
  void send(const Key& key, const Arguments&... arguments) {
    Dispatcher::template send<Visitor>(visitors_, get_owner(key), key, arguments...);
  }

  TeamView team_;
  Table table_;
  detail::ReplyCollector<std::optional<Value>> replies_;
  Rpc<void(int, std::uint32_t, detail::Wire<Key>)> find_;
  detail::UniqueEndpoint visitors_;
};

}  // namespace dartx
