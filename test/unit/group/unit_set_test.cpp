#include "dart-base/src/group/unit_set.hpp"

#include <algorithm>
#include <climits>
#include <random>
#include <set>
#include <thread>

#include "test/unit/common.hpp"

namespace fletch {
namespace {

int draw_int(std::mt19937& random, int low, int high) { return std::uniform_int_distribution(low, high)(random); }

std::vector<int> list_members(const UnitSet& set) {
  std::vector<int> units;
  set.for_each([&](int unit) { units.push_back(unit); });
  return units;
}

void expect_matches_model(const UnitSet& set, const std::set<int>& model) {
  const std::vector<int> units(model.begin(), model.end());
  ASSERT_EQ(set.size(), std::ssize(units));
  ASSERT_EQ(list_members(set), units);
  for (int rank = 0; rank < set.size(); ++rank) {
    ASSERT_TRUE(set.at(rank) == units[rank] && set.rank_of(units[rank]) == rank);
    ASSERT_EQ(set.rank_of(units[rank] - 1) >= 0, model.contains(units[rank] - 1));
  }
  const UnitSet direct = UnitSet::from_sorted(units);
  ASSERT_TRUE(set == direct && set.hash() == direct.hash()) << set.to_string();
}

std::set<int> make_random_runs(std::mt19937& random, int offset) {
  std::set<int> model;
  for (int runs = draw_int(random, 0, 3); runs > 0; --runs) {
    const int first = draw_int(random, 0, 40);
    const int stride = draw_int(random, 1, 6);
    for (int index = draw_int(random, 0, 10); index >= 0; --index) model.insert(offset + first + index * stride);
  }
  return model;
}

UnitSet make_unit_set(const std::set<int>& model) {
  return UnitSet::from_sorted(std::vector(model.begin(), model.end()));
}

TEST(UnitSet, AlgebraMatchesAModel) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000 && !HasFailure(); ++round) {
    const int offset = round % 2 == 0 ? 0 : INT_MAX - 100;
    const std::set<int> a = make_random_runs(random, offset);
    const std::set<int> b = make_random_runs(random, offset);
    std::set<int> expected_union = a;
    std::set<int> expected_intersection;
    for (const int unit : b) {
      if (!expected_union.insert(unit).second) expected_intersection.insert(unit);
    }
    expect_matches_model(UnitSet::unite(make_unit_set(a), make_unit_set(b)), expected_union);
    expect_matches_model(UnitSet::intersect(make_unit_set(a), make_unit_set(b)), expected_intersection);
    EXPECT_EQ(make_unit_set(a).hash() == make_unit_set(b).hash(), a == b);
    EXPECT_EQ(make_unit_set(a) == make_unit_set(b), a == b);

    const int first = draw_int(random, 0, 5);
    const int stride = draw_int(random, 1, 4);
    std::set<int> sliced;
    for (int rank = first; rank < std::ssize(a); rank += stride) sliced.insert(*std::next(a.begin(), rank));
    expect_matches_model(make_unit_set(a).slice(first, stride, static_cast<int>(sliced.size())), sliced);
  }
}

TEST(UnitSet, EditsMatchAModel) {
  std::mt19937 random(2);
  for (const int range : {3, 20, 400}) {
    UnitSet set;
    std::set<int> model;
    for (int step = 0; step < 6000 && !HasFailure(); ++step) {
      const int unit = draw_int(random, 0, range);
      ASSERT_EQ(set.contains(unit), model.contains(unit));
      if (draw_int(random, 0, 9) < (step / 1500 % 2 == 0 ? 8 : 1)) {
        set.insert(unit);
        model.insert(unit);
      } else {
        set.erase(unit);
        model.erase(unit);
      }
      if (draw_int(random, 0, range / 4) == 0) expect_matches_model(step % 2 == 0 ? set : UnitSet(set), model);
    }
  }
}

TEST(UnitSet, RegularSetsAllocateNothing) {
  const UnitSet evens = UnitSet::strided(0, 2, 500'000'000);
  const UnitSet all = UnitSet::unite(UnitSet::strided(1, 2, 500'000'000), evens);
  EXPECT_EQ(all, UnitSet::strided(0, 1, 1'000'000'000));
  EXPECT_EQ(UnitSet::unite(all, evens), all);
  EXPECT_EQ(UnitSet::intersect(evens, UnitSet::strided(3, 3, 300'000'000)), UnitSet::strided(6, 6, 150'000'000));
  EXPECT_EQ(all.slice(0, 2, 500'000'000), evens);
  UnitSet downwards;
  for (int unit = 99; unit >= 0; --unit) downwards.insert(unit);
  EXPECT_EQ(all.heap_bytes() + downwards.heap_bytes(), 0U);
}

TEST(UnitSet, IrregularSetsStaySmall) {
  UnitSet set;
  for (int index = 0; index < 10'000; ++index) set.insert(index * index);
  EXPECT_LE(set.heap_bytes(), 12U * set.size());
}

TEST(UnitSet, ThreadsMayReadAnEditedSet) {
  UnitSet set;
  for (int index = 1000; index >= 0; --index) set.insert(index * index);
  std::vector<std::jthread> readers(4);
  for (auto& reader : readers) reader = std::jthread([&] { EXPECT_TRUE(set.contains(1) && set.at(7) == 49); });
}

TEST(UnitSet, PrintsRanges) {
  EXPECT_EQ(make_unit_set({0, 1, 2, 4, 5, 6, 7}).to_string(), "0-2,4-7");
  EXPECT_EQ(make_unit_set({0, 4, 5, 6, 7}).to_string(), "0,4-7");
  EXPECT_EQ(make_unit_set({1, 3, 5}).to_string(), "1,3,5");
  EXPECT_EQ(UnitSet::strided(0, 2, 8).to_string(), "0-14:2");
  EXPECT_EQ(UnitSet().to_string(), "");
}

TEST(UnitSet, RejectsInvalidIdsAndRanges) {
  EXPECT_EQ(capture_error([] { (void)UnitSet().insert(-1); }).code(), DART_ERR_INVAL);
  EXPECT_EQ(capture_error([] { (void)UnitSet::strided(0, 0, 2); }).code(), DART_ERR_INVAL);
  EXPECT_EQ(capture_error([] { (void)UnitSet::strided(2, INT_MAX, 2); }).code(), DART_ERR_INVAL);
  EXPECT_EQ(capture_error([] { (void)UnitSet::strided(0, 1, 4).slice(2, 1, 3); }).code(), DART_ERR_INVAL);
  EXPECT_EQ(capture_error([] { (void)UnitSet::from_sorted(std::vector{1, 2, 2}); }).code(), DART_ERR_INVAL);
  EXPECT_FALSE(UnitSet::strided(5, 1, 4).contains(INT_MIN));
}

}  // namespace
}  // namespace fletch
