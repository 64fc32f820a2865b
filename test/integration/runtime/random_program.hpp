#pragma once

#include <list>

#include "test/integration/runtime/common.hpp"

namespace fletch::test {

/// A random sequence of team, memory and communication calls.
///
/// Every unit generates the same random numbers and models the state of the whole job, which gives it the expected
/// values. A unit outside a step's team only updates its model, and so runs ahead of the others.
class RandomProgram : NonCopyable {
 public:
  /// `root` holds all units in ascending order. `tag` differs between programs that run at the same time.
  RandomProgram(uint64_t seed, dart_team_t root, int tag);
  /// Collective.
  ~RandomProgram();

  void run_step();

 private:
  struct Segment {
    Memory memory = Memory::kCollective;
    /// The expected contents of each member's memory.
    std::vector<Words> model;
    std::vector<dart_gptr_t> parts;
    Words registered;
    uint64_t* local_data = nullptr;
  };

  struct PendingReduction {
    Words operand;
    Words result;
    dart_handle_t handle = DART_HANDLE_NULL;
  };

  struct TeamState {
    Ranks members;
    dart_team_t id = DART_TEAM_NULL;
    int me = -1;
    std::list<Segment> segments;
    std::list<PendingReduction> pending;
    dart_lock_t lock = DART_LOCK_NULL;

    [[nodiscard]] bool is_member() const { return me >= 0; }
    [[nodiscard]] int size() const { return static_cast<int>(members.size()); }
  };

  size_t draw_word_count();
  Words draw_words(size_t count);

  void create_team(TeamState& parent);
  void destroy_team(TeamState& team);
  void allocate_segment(TeamState& team);
  void release_segment(TeamState& team);
  void run_collective(TeamState& team);
  void exchange_messages(TeamState& team);
  void start_reduction(TeamState& team);
  static void finish_reductions(TeamState& team);

  // `access_segment` calls one of the other three, and then compares the segment with the model.
  void access_segment(TeamState& team);
  void transfer_ranges(TeamState& team, Segment& segment);
  void accumulate_ranges(TeamState& team, Segment& segment);
  void update_under_lock(TeamState& team, Segment& segment);

  Random random_;
  int tag_;
  AffineComposition composition_;
  std::list<TeamState> teams_;
};

}  // namespace fletch::test
