// Runs stateless function objects on another unit's table. An item names its function by an id.
#pragma once

#include <dash/dart/if/dartx/rpc_dispatch.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <typeinfo>
#include <unordered_map>

namespace dartx::detail {

template <typename Table>
class VisitorDispatcher final : public Endpoint {
 public:
  explicit VisitorDispatcher(Table& table) : table_(table) {}

  /// Runs `Visitor()(table, arguments...)` on `rank`.
  template <typename Visitor, typename... Arguments>
  static void send(const UniqueEndpoint& endpoint, int rank, const Arguments&... arguments) {
    append_item(endpoint, rank, kSend, kId<Visitor, Arguments...>, to_wire(arguments)...);
  }

  void run_items(int /*source*/, int /*kind*/, const char* cursor, std::size_t size) noexcept {
    for (const char* const end = cursor + size; cursor != end;) {
      const auto entry = get_loops().find(peek_id(cursor));
      if (entry == get_loops().end()) {
        dartx_rpc_fail(rpc, "dartx::DistributedMap: unknown function; all units must run the same executable");
        return;
      }
      try {
        entry->second(table_, cursor, end);
      } catch (...) {
        dartx_rpc_fail(rpc, get_exception_message());
      }
    }
  }

 private:
  using Id = std::uint32_t;
  using Loop = void (*)(Table& table, const char*& cursor, const char* end);

  static Id peek_id(const char* cursor) { return read_wire<Id>(cursor); }

  /// Runs items for as long as they have the id of the first.
  template <typename Visitor, typename... Arguments>
  static void run_loop(Table& table, const char*& cursor, const char* end) {
    for (const Id id = peek_id(cursor); cursor != end && peek_id(cursor) == id;) {
      cursor += sizeof(Id);
      std::apply([&](const auto&... wires) { Visitor()(table, from_wire<Arguments>(wires)...); },
                 std::tuple<Wire<Arguments>...>{read_wire<Arguments>(cursor)...});
    }
  }

  static std::unordered_map<Id, Loop>& get_loops() {
    static std::unordered_map<Id, Loop> loops;
    return loops;
  }

  /// Addresses differ between processes, but type names do not. Collisions are resolved in the order of static
  /// initialization, which is fixed for an executable.
  static Id register_loop(std::string_view type_name, Loop loop) {
    auto id = static_cast<Id>(std::hash<std::string_view>()(type_name));
    while (id == 0 || !get_loops().try_emplace(id, loop).second) {
      ++id;
    }
    return id;
  }

  /// Initialized before main, so also on units that never send this visitor.
  template <typename Visitor, typename... Arguments>
  static inline const Id kId =
      register_loop(typeid(void(Visitor, Arguments...)).name(), &run_loop<Visitor, Arguments...>);

  Table& table_;
};

}  // namespace dartx::detail
