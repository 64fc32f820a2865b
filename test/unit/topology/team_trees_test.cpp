#include <set>

#include "dart-base/src/topology/knomial_tree.hpp"
#include "dart-base/src/topology/node_tree.hpp"
#include "test/unit/common.hpp"

namespace fletch {
namespace {

void append_depth_first(const std::vector<NodeTree>& trees, int member, std::vector<int>& order) {
  order.push_back(member);
  for (const int child : trees[member].children) {
    EXPECT_EQ(trees[child].parent, member);
    append_depth_first(trees, child, order);
  }
}

TEST(NodeTree, SpansAllMembersAndLeavesEachDomainOnce) {
  for_each_seed(100, [](Random& random) {
    std::vector<HardwarePath> paths(random.draw_between(1, 40));
    for (HardwarePath& path : paths) {
      const auto cache = static_cast<int>(random.draw_below(12));
      path = {cache / 6, cache / 2, cache};
    }
    if (random.draw_one_in(2)) std::ranges::sort(paths);
    const auto radix = static_cast<int>(random.draw_between(2, 6));
    std::vector<NodeTree> trees;
    trees.reserve(paths.size());
    for (int me = 0; me < std::ssize(paths); ++me) trees.push_back(NodeTree::make_hierarchical(paths, me, radix));

    std::vector<int> order;
    append_depth_first(trees, 0, order);
    EXPECT_EQ(std::set(order.begin(), order.end()).size(), paths.size());
    EXPECT_EQ(order.size(), paths.size());
    EXPECT_EQ(trees.back().preserves_order, std::ranges::is_sorted(order));
    for (std::size_t level = 0; level < 3; ++level) {
      std::set<int> domains = {paths[0][level]};
      for (std::size_t member = 1; member < paths.size(); ++member) {
        const int domain = paths[member][level];
        EXPECT_TRUE(paths[trees[member].parent][level] == domain || domains.insert(domain).second);
      }
    }
  });
}

TEST(KnomialTree, SubtreesPartitionTheOffsets) {
  for_each_seed(100, [](Random& random) {
    const auto count = static_cast<int>(random.draw_between(1, 70));
    const auto root = static_cast<int>(random.draw_below(count));
    const int radix = random.draw_one_in(4) ? count + 1 : static_cast<int>(random.draw_between(2, 5));
    EXPECT_EQ(KnomialTree(count, root, root, radix).size(), count);
    for (int me = 0; me < count; ++me) {
      const KnomialTree tree(count, root, me, radix);
      int covered_count = 1;
      tree.for_each_child([&](KnomialTree::Subtree child) {
        const KnomialTree child_tree(count, root, child.index, radix);
        EXPECT_EQ(child.distance, covered_count);
        EXPECT_EQ(child.index, (me + child.distance) % count);
        EXPECT_EQ(child_tree.get_parent(), me);
        EXPECT_EQ(child_tree.get_parent_distance(), child.distance);
        EXPECT_EQ(child_tree.size(), child.size);
        covered_count += child.size;
      });
      EXPECT_EQ(covered_count, tree.size());
      tree.for_each_child_largest_first([&](KnomialTree::Subtree child) { covered_count -= child.size; });
      EXPECT_EQ(covered_count, 1);
    }
  });
}

}  // namespace
}  // namespace fletch
