#include "dart-base/src/os/system_limits.hpp"

#include "test/unit/mock_file_tree.hpp"

namespace fletch {
namespace {

/// The limit read from a file system that holds only `files`, with `groups` as /proc/self/cgroup.
std::size_t read_limit_from_files(const std::string& groups,
                                  const std::vector<std::pair<std::string, std::string>>& files) {
  const MockFileTree tree;
  tree.write_file("/proc/self/cgroup", groups);
  for (const auto& [name, text] : files) tree.write_file("/sys/fs/cgroup/" + name, text);
  return get_cgroup_memory_limit(tree.root());
}

TEST(CgroupLimit, IsTheMinimumOverAncestors) {
  EXPECT_EQ(read_limit_from_files("0::/job/step:0",
                                  {{"job/step:0/memory.max", "max"}, {"job/memory.max", "700"}, {"memory.max", "900"}}),
            700U);
  EXPECT_EQ(read_limit_from_files("0::/job/step:0", {{"job/step:0/memory.max", "500"}, {"job/memory.max", "700"}}),
            500U);
}

TEST(CgroupLimit, Version1UsesTheMemoryHierarchy) {
  EXPECT_EQ(read_limit_from_files(
                "5:cpu:/other\n4:hugetlb,memory:/job\n0::/",
                {{"memory/job/memory.limit_in_bytes", "300"}, {"memory/other/memory.limit_in_bytes", "100"}}),
            300U);
}

TEST(CgroupLimit, IsReadFromTheMountRootInAContainer) {
  EXPECT_EQ(read_limit_from_files("0::/", {{"memory.max", "200"}}), 200U);
  EXPECT_EQ(read_limit_from_files("4:memory:/docker/abc", {{"memory/memory.limit_in_bytes", "200"}}), 200U);
}

TEST(CgroupLimit, DefaultsToUnlimited) {
  EXPECT_EQ(read_limit_from_files("0::/job", {{"job/memory.max", "max"}}), SIZE_MAX);
  EXPECT_EQ(read_limit_from_files("", {}), SIZE_MAX);
}

TEST(MemoryLimit, IncludesTheCommitLimitOnlyUnderStrictOvercommit) {
  const MockFileTree tree;
  tree.write_file("/proc/meminfo", "CommitLimit:    100 kB\nCommitted_AS:    30 kB");
  tree.write_file("/proc/sys/vm/admin_reserve_kbytes", "8");
  EXPECT_STREQ(get_memory_limit(tree.root()).source, "RAM");
  tree.write_file("/proc/sys/vm/overcommit_memory", "2");
  EXPECT_EQ(get_memory_limit(tree.root()).bytes, 100U * 1024);
  EXPECT_EQ(get_committable_bytes(tree.root()), 62U * 1024);
}

}  // namespace
}  // namespace fletch
