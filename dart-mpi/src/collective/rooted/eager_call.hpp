#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "dart-base/src/shm/eager_log.hpp"
#include "dart-base/src/topology/knomial_tree.hpp"
#include "dart-mpi/src/collective/collective_context.hpp"
#include "dart-mpi/src/collective/leader_table.hpp"

namespace fletch {

/// Stack memory for the data of an eager call.
struct alignas(kCacheLine) EagerBuffer {
  std::span<std::byte> first(std::size_t bytes) { return std::span(data).first(bytes); }

  std::array<std::byte, CollectiveTuning::kMaxEagerBytes> data;
};

/// One rooted collective that does not synchronize. Data goes through the sender's log to local peers, and in an MPI
/// message to other nodes. Both carry the stamp of the sender's calls, and a receiver accepts only its own stamp.
///
/// The log's and the history's capacities bound how far a sender runs ahead: the call that would exceed one starts with
/// a barrier. All `unit` parameters are global ids.
class EagerCall {
 public:
  /// Whether a call with up to `bytes` in one transfer, which posts `line_count` log lines at most, can be eager. The
  /// arguments must depend only on the team and the descriptor, so that all members choose alike.
  static bool is_possible(const CollectiveContext& context, std::size_t bytes, std::size_t line_count) {
    const CollectiveTuning& tuning = context.job().settings().collectives;
    return bytes <= tuning.eager_max_bytes && tuning.rooted == CollectiveTuning::kEager &&
           context.history_.is_enabled() && line_count <= locate_logs(context).bytes / sizeof(LogLine);
  }

  EagerCall(CollectiveContext& context, const CollectiveDescriptor& descriptor, std::size_t line_count);

  [[nodiscard]] const TeamTopology& topology() const { return topology_; }
  [[nodiscard]] bool is_local_peer(int unit) const { return node_map_.is_local_peer(unit); }
  /// For a leader of a multi-node team: the tree whose root is on the node of `root_unit`.
  LeaderTree make_leader_tree(int root_unit);
  /// A tree of all members, in ranks.
  [[nodiscard]] KnomialTree make_member_tree(int root) const;

  /// Offers `data` to local peers, from log line `line` of this call.
  void post(std::span<const std::byte> data, std::size_t line = 0) {
    write_log_lines(get_lines(context_.me()) + line, stamp_, data);
  }
  /// Sends `data` to a unit on another node.
  void send(int unit, std::span<const std::byte> data);
  /// Posts or sends `data`, which only `unit` reads.
  void deliver(int unit, std::span<const std::byte> data) { is_local_peer(unit) ? post(data) : send(unit, data); }

  /// Fills `data` with the next message from `unit`, or with what it has posted at `line`, from `offset`.
  void fetch(int unit, std::span<std::byte> data, std::size_t line = 0, std::size_t offset = 0) {
    if (!is_local_peer(unit)) return receive(unit, data);
    const LogLine* lines = get_lines(unit) + line;
    if (!try_read_log_lines(lines, stamp_, offset, data)) wait_for_lines(unit, lines, offset, data);
  }

 private:
  struct Header {
    std::uint64_t call_number;  // A hash of the job, the epoch and the index in it.
    std::uint64_t stamp;
    CollectiveDescriptor descriptor;
  };

  static FlagLayout::Records locate_logs(const CollectiveContext& context) {
    return context.resources().flags.locate(FlagLayout::Kind::kEagerLog, context.id_);
  }
  [[nodiscard]] LogLine* get_lines(int unit) const {
    return context_.resources().flags.get_record<LogLine>(logs_, node_map_.local_rank(unit)).data() + first_line_;
  }

  [[nodiscard]] Header make_header() const;
  [[nodiscard]] MatchKey get_match_key() const;
  MessagePair& get_messages();
  void wait_for_lines(int unit, const LogLine* lines, std::size_t offset, std::span<std::byte> data);
  void wait_for_messages(int unit);
  void receive(int unit, std::span<std::byte> data);

  CollectiveContext& context_;
  const TeamTopology& topology_;
  const NodeMap& node_map_;
  const CollectiveDescriptor& descriptor_;
  FlagLayout::Records logs_;
  std::size_t first_line_ = 0;
  std::uint64_t stamp_ = 0;
  std::optional<MessagePair> messages_;
};

}  // namespace fletch
