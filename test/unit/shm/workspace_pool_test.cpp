#include "dart-base/src/shm/workspace_pool.hpp"

#include <set>

#include "test/unit/shm/workspace_node.hpp"

namespace fletch {
namespace {

/// Acquires the workspace of `unit` for the first collective of `team_id`.
WorkspaceHeader* acquire_for_team(WorkspaceNode& node, int unit, int team_id, std::size_t bytes = kKiB) {
  return node.get_pool(unit).try_acquire({team_id, 1, 1}, node.members(), bytes);
}

void finish_and_release(WorkspaceNode& node, int unit, WorkspaceHeader* header) {
  ASSERT_NE(header, nullptr);
  header->consumed = WorkspaceHeader::kFinished;
  node.get_pool(unit).release(*header, true);
}

TEST(WorkspacePool, AWorkspaceIsReusedOnlyAfterItsReadersHaveFinished) {
  WorkspaceNode node(2);
  WorkspaceHeader* slow_reader = acquire_for_team(node, 1, 5);
  WorkspaceHeader* first = acquire_for_team(node, 0, 5);
  finish_and_release(node, 0, first);
  for (int index = 1; index < WorkspacePool::kPreallocatedCount; ++index) {
    finish_and_release(node, 0, acquire_for_team(node, 0, 10 + index));
  }
  EXPECT_EQ(acquire_for_team(node, 0, 7), nullptr);
  finish_and_release(node, 1, slow_reader);
  EXPECT_EQ(acquire_for_team(node, 0, 7), first);
}

TEST(WorkspacePool, TeamsThatTakeTurnsUseTwoWorkspacesEachAndPollNoPeer) {
  for (const int team_count : {1, 2}) {
    WorkspaceNode node(2);
    // Unit 1 appears not to have finished, so any poll of it would fail.
    for (int team_id = 0; team_id < team_count; ++team_id) acquire_for_team(node, 1, team_id);
    std::set<WorkspaceHeader*> used;
    for (std::uint64_t counter = 1; counter < 8; ++counter) {
      for (int team_id = 0; team_id < team_count; ++team_id) {
        WorkspaceHeader* header = node.get_pool(0).try_acquire({team_id, 1, counter}, node.members(), kKiB);
        finish_and_release(node, 0, header);
        used.insert(header);
      }
    }
    EXPECT_EQ(std::ssize(used), 2 * team_count);
  }
}

TEST(WorkspacePool, PeersFindTheWorkspacesOfConcurrentThreadsAndOfLargeElements) {
  WorkspaceNode node(2);
  std::vector<WorkspaceHeader*> headers;
  headers.reserve(5);
  for (int team_id = 0; team_id < 5; ++team_id) headers.push_back(acquire_for_team(node, 0, team_id, team_id * kMiB));
  for (int team_id = 0; team_id < 5; ++team_id) {
    ASSERT_NE(headers[team_id], nullptr);
    EXPECT_EQ(node.get_pool(1).directory().find_header(0, WorkspaceKeys{team_id, 1, 1}.get_key()), headers[team_id]);
  }
}

TEST(WorkspacePool, AFailedSynchronizingStepLeavesNoKey) {
  WorkspaceNode node(2);
  node.get_pool(0).release(*acquire_for_team(node, 0, 5), false);
  EXPECT_EQ(node.get_pool(1).directory().find_header(0, WorkspaceKeys{5, 1, 1}.get_key()), nullptr);
}

}  // namespace
}  // namespace fletch
