#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "dart-mpi/src/transport/active_messages.hpp"
#include "test/support/random.hpp"

namespace fletch::test {

/// Some members of a team in one process, with the real message layer on a network that reorders messages.
class SimulatedMembers {
 public:
  using Dispatch = std::function<void(int target, std::uint32_t stream, int source, ByteView items)>;

  SimulatedMembers(std::vector<int> node_ids, std::size_t budget_bytes, PacketRouter::Clock::duration gateway_timeout,
                   Dispatch dispatch)
      : node_ids_(std::move(node_ids)),
        budget_bytes_(budget_bytes),
        gateway_timeout_(gateway_timeout),
        dispatch_(std::move(dispatch)) {}

  /// Creates the member on first use.
  ActiveMessages& get_member(int rank) {
    std::unique_ptr<Member>& member = members_[rank];
    if (!member) member = std::make_unique<Member>(*this, rank);
    return member->messages;
  }

  bool poll(int rank) {
    get_member(rank).router().advance_sends();
    return get_member(rank).router().receive();
  }

  struct Message {
    int source;
    bool is_flow_controlled;
    ByteBuffer data;
  };
  std::map<int, std::vector<Message>> inboxes;  // By target.
  std::size_t message_count = 0;
  std::size_t message_bytes = 0;

 private:
  struct Member final : MessageNetwork {
    Member(SimulatedMembers& all, int rank)
        : simulation(all),
          plan(all.node_ids_, rank, all.budget_bytes_),
          cursors(plan.size()),
          messages(plan, {all.get_ring_areas(plan), this, all.gateway_timeout_}, cursors, 1,
                   std::bind_front(all.dispatch_, rank)) {}

    [[nodiscard]] bool is_window_open(int rank) const override {
      std::size_t bytes = 0;
      for (const Message& message : simulation.inboxes[rank]) {
        if (message.source == plan.my_rank() && message.is_flow_controlled) bytes += message.data.size();
      }
      return bytes <= plan.window_bytes;
    }
    void send_with_flow_control(int rank, ByteView message) override {
      send(rank, message);
      simulation.inboxes[rank].back().is_flow_controlled = true;
    }
    void send(int rank, ByteView message) override {
      FLETCH_ASSERT(!plan.is_local(rank) && message.size() <= plan.message_bytes);
      simulation.inboxes[rank].push_back({plan.my_rank(), false, {message.begin(), message.end()}});
      ++simulation.message_count;
      simulation.message_bytes += message.size();
    }
    void advance_sends() override {}
    ByteView receive() override {
      std::vector<Message>& inbox = simulation.inboxes[plan.my_rank()];
      if (inbox.empty()) return {};
      std::swap(simulation.random_.draw_element(inbox), inbox.back());
      current_message = std::move(inbox.back().data);
      inbox.pop_back();
      return current_message;
    }

    SimulatedMembers& simulation;
    MessagePlan plan;
    std::vector<dartx_rpc_cursor_t> cursors;
    ActiveMessages messages;
    ByteBuffer current_message;
  };

  std::vector<std::byte*> get_ring_areas(const MessagePlan& plan) {
    std::vector<std::byte*> areas;
    for (const int rank : plan.get_local_members()) {
      auto& area = ring_areas_.try_emplace(rank, nullptr, std::free).first->second;
      if (!area) area.reset(std::calloc(PacketRouter::get_ring_area_bytes(plan), 1));
      areas.push_back(static_cast<std::byte*>(area.get()));
    }
    return areas;
  }

  std::vector<int> node_ids_;
  std::size_t budget_bytes_;
  PacketRouter::Clock::duration gateway_timeout_;
  Dispatch dispatch_;
  Random random_{1};
  std::map<int, std::unique_ptr<void, void (*)(void*)>> ring_areas_;
  std::map<int, std::unique_ptr<Member>> members_;
};

}  // namespace fletch::test
