#include "dart-base/src/locality/tree_cache.hpp"

#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <string>

#include "dart-base/src/locality/domain_edit.hpp"
#include "dart-base/src/os/memfd.hpp"
#include "test/unit/locality/sample_jobs.hpp"
#include "test/unit/locality/tree_checks.hpp"

namespace fletch::test {
namespace {

/// The file that a node's units share, and one unit's cache on it.
class SharedTreeFile {
 public:
  explicit SharedTreeFile(int unit_count)
      : bytes_(TreeCache::compute_capacity(unit_count)),
        file_(create_memfd("trees", bytes_, S_IRUSR | S_IWUSR).value()),
        view_(static_cast<std::byte*>(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0))),
        cache_(std::make_shared<TreeCache>(file_.get(), 0, std::span(view_, bytes_))) {}
  SharedTreeFile(const SharedTreeFile&) = delete;
  SharedTreeFile& operator=(const SharedTreeFile&) = delete;
  ~SharedTreeFile() { munmap(view_, bytes_); }

  [[nodiscard]] TreeCache* cache() const { return cache_.get(); }
  [[nodiscard]] long get_resident_bytes() const {
    struct stat status{};
    fstat(file_.get(), &status);
    return status.st_blocks * 512;
  }

 private:
  std::size_t bytes_;
  FileDescriptor file_;
  std::byte* view_;
  std::shared_ptr<TreeCache> cache_;
};

/// The bytes from malloc, plus the private pages and the page tables of the tree files' mappings.
long count_private_bytes() {
  long kibibytes = 0;
  bool is_tree_file = false;
  std::ifstream mappings("/proc/self/smaps");
  for (std::string line; std::getline(mappings, line);) {
    is_tree_file = line.contains("memfd:trees") || (is_tree_file && !line.starts_with("VmFlags:"));
    if (is_tree_file && line.starts_with("Anonymous:")) kibibytes += std::stol(line.substr(line.find(' ')));
    if (is_tree_file && line.starts_with("Rss:")) kibibytes += std::stol(line.substr(line.find(' '))) / 512;
  }
  return static_cast<long>(mallinfo2().uordblks + mallinfo2().hblkhd) + kibibytes * 1024;
}

TEST(TreeCache, ANodeOf56UnitsInAJobOf400NodesTakesAtMost120MB) {
  constexpr int kUnitsPerNode = 56;
  std::vector<int> leaf_of_node(400);
  for (int node = 0; node < std::ssize(leaf_of_node); ++node) leaf_of_node[node] = node / 18;
  const JobHardware job = JobHardware::from_image(
      JobLayout::make_image(replicate_node(make_sample_node(kTwoPackagesOf28Cores, kUnitsPerNode), 400)),
      make_network(leaf_of_node));
  const UnitSet members = get_all_units(job);
  const SharedTreeFile file(members.size());
  long private_bytes = 0;
  for (int unit = 0; unit < kUnitsPerNode; ++unit) {
    const long before = count_private_bytes();
    TeamTree team(job, members, 0, file.cache());
    // What dash::init and dash::util::UnitLocality do, and a scan of the whole tree.
    const Domain* leaf = find_domain(team.root(), team.get_unit_record(unit, unit).domain_tag);
    EXPECT_EQ(get_unit_ids(*leaf), std::vector{unit});
    EXPECT_EQ(find_domains_at_scope(team.root(), DART_LOCALITY_SCOPE_CORE).size(), 22'400U);
    const long record_table_bytes = members.size() * sizeof(void*);  // The runtime's index of the records.
    private_bytes += count_private_bytes() - before + record_table_bytes;
  }
  RecordProperty("node_bytes", std::to_string(file.get_resident_bytes() + private_bytes));
  EXPECT_LE(file.get_resident_bytes() + private_bytes, 120'000'000);
}

TEST(TreeCache, AnotherProcessUsesTheTreeWithoutBuildingIt) {
  const SharedTreeFile file(1);
  const auto build = [](std::pmr::memory_resource& arena) { return new (allocate_array<int>(arena, 1)) int(7); };
  EXPECT_EXIT(
      {
        const auto value = std::static_pointer_cast<int>(file.cache()->acquire(1, build));
        *value = 8;
        std::_Exit(0);
      },
      testing::ExitedWithCode(0), "");
  const auto value = file.cache()->acquire(1, [](std::pmr::memory_resource&) { return nullptr; });
  ASSERT_NE(value, nullptr);
  EXPECT_EQ(*static_cast<int*>(value.get()), 7);
}

TEST(TreeCache, EditsLastUntilTheTreeIsReleased) {
  const JobHardware job = make_job_with_unit_counts({2, 2, 2}, make_network({0, 1, 1}));
  const SharedTreeFile file(6);
  std::optional<TeamTree> team(std::in_place, job, get_all_units(job), 0, file.cache());
  const Domain* const shared_root = &team->root();
  std::array tags = {".1", ".2"};
  const std::string group_tag = group_domains(team->root(), tags).domain_tag;
  EXPECT_TRUE(is_tag_in_subtree(team->get_unit_record(5, 5).domain_tag, group_tag));

  team.emplace(job, get_all_units(job), 0, file.cache());
  EXPECT_EQ(&team->root(), shared_root);
  expect_unedited_tree(team->root());
  EXPECT_TRUE(is_tag_in_subtree(team->get_unit_record(5, 5).domain_tag, ".2"));
}

TEST(TreeCache, MovedDomainsOutliveTheirTeamAndTheCache) {
  const JobHardware job = make_job_with_unit_counts({2, 2});
  const OwnedTree destination(DomainStore::create());
  {
    const SharedTreeFile file(4);
    {
      TeamTree team(job, get_all_units(job), 0, file.cache());
      move_subdomain(*team.root().children[1], *destination, -1);
    }
    TeamTree second(job, get_all_units(job), 0, file.cache());
    expect_unedited_tree(second.root());
    EXPECT_EQ(second.root().num_units, 4);
  }
  EXPECT_EQ(get_unit_ids(*find_domain(*destination, ".0.0")), (std::vector{2, 3}));
}

TEST(TreeCache, RandomTeamsGetTheirOwnTreesWhenTheCacheIsFullToo) {
  std::mt19937 random(3);
  const JobHardware job = make_job_with_unit_counts({4, 3, 4, 1});
  for (const int capacity_in_units : {12, 1000}) {
    const SharedTreeFile file(capacity_in_units);
    for (int round = 0; round < 100 && !HasFailure(); ++round) {
      const UnitSet members = make_random_subset(random, get_all_units(job));
      const auto id = static_cast<dart_team_t>(round % 3);
      TeamTree team(job, members, id, file.cache());
      expect_unedited_tree(team.root());
      std::vector<int> expected_units;
      members.for_each([&](int unit) { expected_units.push_back(unit); });
      EXPECT_EQ(get_unit_ids(team.root()), expected_units);
      EXPECT_EQ(team.root().team, id);
    }
  }
}

}  // namespace
}  // namespace fletch::test
