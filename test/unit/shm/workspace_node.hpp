#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <deque>
#include <memory>

#include "dart-base/src/shm/fragment_exchange.hpp"
#include "dart-base/src/shm/workspace_pool.hpp"
#include "test/unit/common.hpp"

namespace fletch {

/// One member's protocol of shm/fragment_*.hpp.
struct ProtocolHandle {
  std::function<bool()> advance;
  std::function<bool()> is_done;

  template <typename Protocol, typename... Arguments>
  static ProtocolHandle create(Arguments&&... arguments) {
    const auto protocol = std::make_shared<Protocol>(std::forward<Arguments>(arguments)...);
    return {[=] { return protocol->advance(); }, [=] { return protocol->is_done(); }};
  }
};

struct TestCollective {
  std::size_t workspace_bytes = Workspace::kRingBytes;
  std::function<ProtocolHandle(Workspace&)> start;
  /// Runs as soon as a member is done. It also overwrites the member's buffers, which exposes a late reader.
  std::function<void(int)> verify;
};

/// The shared memory and workspace pools of a node whose units are simulated in this process.
class WorkspaceNode {
 public:
  explicit WorkspaceNode(int unit_count)
      : memory_(static_cast<std::byte*>(mmap(nullptr, kMemoryBytes, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
                kMemoryBytes),
        first_offsets_(unit_count) {
    for (int unit = 0; unit < unit_count; ++unit) {
      members_.push_back({unit, unit});
      pools_.emplace_back(WorkspaceDirectory{memory_, first_offsets_}, unit,
                          FragmentExchange::get_workspace_bytes(unit_count),
                          [this](std::size_t bytes) { return allocate_shared(bytes); });
    }
  }
  WorkspaceNode(const WorkspaceNode&) = delete;
  WorkspaceNode& operator=(const WorkspaceNode&) = delete;
  ~WorkspaceNode() { munmap(memory_.data(), kMemoryBytes); }

  [[nodiscard]] int size() const { return members_.size(); }
  [[nodiscard]] const LocalRankList& members() const { return members_; }
  [[nodiscard]] std::size_t get_shared_bytes() const { return used_bytes_; }
  WorkspacePool& get_pool(int unit) { return pools_[unit]; }

  /// A copy of `contents`, in the node's shared memory or in private memory.
  std::span<std::byte> make_buffer(std::span<const std::byte> contents, bool is_shared) {
    if (!is_shared) return private_buffers_.emplace_back(contents.begin(), contents.end());
    const std::span buffer(allocate_shared(contents.size()), contents.size());
    std::ranges::copy(contents, buffer.begin());
    return buffer;
  }

  /// Runs all members in the calling thread, in random order. `stalled_unit` first runs once no other can progress,
  /// right after `on_stall`.
  void run_interleaved(const TestCollective& collective, Random& random, int stalled_unit = -1,
                       const std::function<void()>& on_stall = {}) {
    std::deque<Workspace> workspaces;
    std::vector<ProtocolHandle> protocols;
    std::vector<int> running(size());
    for (int unit = 0; unit < size(); ++unit) {
      running[unit] = current_unit = unit;
      protocols.push_back(collective.start(workspaces.emplace_back(acquire_workspace(unit, keys_, collective))));
    }
    ++keys_.counter;
    while (!running.empty()) {
      shuffle_values(random, running);
      bool has_progressed = false;
      std::erase_if(running, [&](int unit) {
        if (unit == stalled_unit) return false;
        current_unit = unit;
        std::size_t step_count = random.draw_one_in(4) ? 100 : 1;
        while (step_count-- > 0 && !protocols[unit].is_done() && protocols[unit].advance()) has_progressed = true;
        if (!protocols[unit].is_done()) return false;
        finish(collective, workspaces[unit]);
        return has_progressed = true;
      });
      ASSERT_TRUE(has_progressed || stalled_unit >= 0) << "deadlock of " << running.size() << " units";
      if (!has_progressed && std::exchange(stalled_unit, -1) >= 0) on_stall();
    }
  }

  /// Runs each member in a thread, through all `collectives`. They rotate among five teams.
  void run_threaded(const std::vector<TestCollective>& collectives) {
    // Not std::latch, across which ThreadSanitizer reports false races.
    std::vector<std::atomic<int>> arrival_counts(collectives.size());
    run_in_threads(size(), [&](int unit) {
      current_unit = unit;
      std::array teams{WorkspaceKeys{1, 1, 1}, WorkspaceKeys{2, 1, 1}, WorkspaceKeys{3, 1, 1}, WorkspaceKeys{4, 1, 1},
                       WorkspaceKeys{5, 1, 1}};
      for (std::size_t index = 0; index < collectives.size(); ++index) {
        WorkspaceKeys& keys = teams[std::min(index % 8, teams.size() - 1)];
        Workspace workspace = acquire_workspace(unit, keys, collectives[index]);
        const ProtocolHandle protocol = collectives[index].start(workspace);
        ++arrival_counts[index];
        spin_until([&] { return arrival_counts[index] == size(); });
        ++keys.counter;
        while (!protocol.is_done()) spin_until(protocol.advance);
        finish(collectives[index], workspace);
      }
    });
  }

  static inline thread_local int current_unit = 0;

 private:
  static constexpr std::size_t kMemoryBytes = 1024 * kMiB;

  std::byte* allocate_shared(std::size_t bytes) {
    const std::size_t offset = used_bytes_.fetch_add(round_up(bytes, alignof(WorkspaceHeader)));
    return memory_.subspan(offset, bytes).data();
  }

  Workspace acquire_workspace(int unit, const WorkspaceKeys& keys, const TestCollective& collective) {
    WorkspaceHeader* header = nullptr;
    spin_until([&] {
      header = pools_[unit].try_acquire(keys, members_, collective.workspace_bytes);
      return header != nullptr;
    });
    return {pools_[unit].directory(), members_, unit, keys.get_key(), *header};
  }

  void finish(const TestCollective& collective, Workspace& workspace) {
    workspace.finish();
    pools_[workspace.my_index()].release(workspace.own(), true);
    collective.verify(workspace.my_index());
  }

  std::span<std::byte> memory_;
  std::atomic<std::size_t> used_bytes_ = 0;
  std::vector<std::ptrdiff_t> first_offsets_;
  LocalRankList members_;
  std::deque<WorkspacePool> pools_;
  WorkspaceKeys keys_{0, 1, 1};
  std::deque<std::vector<std::byte>> private_buffers_;
};

}  // namespace fletch
