#include "dart-base/src/shm/collective_descriptor.hpp"

#include <format>

#include "test/unit/common.hpp"

namespace fletch {
namespace {

/// Merges the check results of `descriptors`, one for each unit, along a random tree.
ArgumentCheckResult merge_check_results(Random& random, const std::vector<CollectiveDescriptor>& descriptors) {
  std::vector<ArgumentCheckResult> results;
  results.reserve(descriptors.size());
  for (const CollectiveDescriptor& descriptor : descriptors) results.emplace_back(descriptor, results.size());
  while (results.size() > 1) {
    const auto lower = results.begin() + random.draw_below(results.size() - 1);
    lower->merge(lower[1]);
    results.erase(lower + 1);
  }
  return results.front();
}

TEST(ArgumentCheckResult, NamesTheUnitWithAMismatchOrError) {
  const CollectiveDescriptor common(Collective::kBcast, 8, DART_TYPE_INT, 0);
  const std::array<std::pair<CollectiveDescriptor, dart_ret_t>, 7> mismatches{{
      {CollectiveDescriptor(Collective::kBarrier), DART_ERR_INVAL},
      {CollectiveDescriptor(Collective::kBcast, 12, DART_TYPE_INT, 0), DART_ERR_INVAL},
      {CollectiveDescriptor(Collective::kBcast, 8, DART_TYPE_FLOAT, 0), DART_ERR_INVAL},
      {CollectiveDescriptor(Collective::kBcast, 8, DART_TYPE_INT, 1), DART_ERR_INVAL},
      {CollectiveDescriptor::make_error_descriptor(Collective::kBcast, DART_ERR_INVAL), DART_ERR_INVAL},
      {CollectiveDescriptor::make_error_descriptor(Collective::kBcast, DART_ERR_NOMEM), DART_ERR_NOMEM},
      {CollectiveDescriptor::make_error_descriptor(Collective::kBcast, DART_ERR_OTHER), DART_ERR_OTHER},
  }};
  for_each_seed(300, [&](Random& random) {
    std::vector<CollectiveDescriptor> descriptors(random.draw_between(2, 9), common);
    EXPECT_TRUE(merge_check_results(random, descriptors).is_consistent());
    const std::size_t faulty_unit = random.draw_below(descriptors.size());
    const auto [mismatch, code] = random.draw_element(mismatches);
    descriptors[faulty_unit] = mismatch;
    const ArgumentCheckResult check_result = merge_check_results(random, descriptors);
    ASSERT_FALSE(check_result.is_consistent());
    const Error error = capture_error([&] { check_result.raise(0); });
    EXPECT_EQ(error.code(), code);
    EXPECT_NE(std::string(error.what()).find(std::format("unit {} ", faulty_unit)), std::string::npos) << error.what();
  });
}

}  // namespace
}  // namespace fletch
