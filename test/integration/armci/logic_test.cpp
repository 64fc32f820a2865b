// The parts of dart-armci that do not communicate, against simple models.

#include <gtest/gtest.h>

#include <algorithm>
#include <complex>
#include <map>
#include <random>
#include <set>

#include "dart-armci/src/address_map.hpp"
#include "dart-armci/src/layout.hpp"
#include "dart-armci/src/scaling.hpp"
#include "test/integration/armci/shapes.hpp"

namespace fletch::armci {
namespace {

template <typename Action>
std::string get_error_message(Action action) {
  try {
    action();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "accepted";
}

Layout make_layout(const Shape& shape) {
  return {shape.src_stride.data(), shape.dst_stride.data(), shape.count.data(), shape.levels()};
}

TEST(ArmciLayout, CoversExactlyTheBytesOfItsShape) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const Shape shape = make_random_shape(random, 1);
    const Layout layout = make_layout(shape);
    ASSERT_EQ(layout.src_extent(), shape.get_extent(shape.src_stride));
    ASSERT_EQ(layout.dst_extent(), shape.get_extent(shape.dst_stride));

    std::vector<std::byte> src(layout.src_extent());
    std::generate(src.begin(), src.end(), [&] { return static_cast<std::byte>(1 + random() % 255); });
    std::vector<std::byte> expected(layout.dst_extent());
    std::vector<std::byte> copied(layout.dst_extent());
    shape.for_each_element(1, [&](size_t from, size_t to) { expected[to] = src[from]; });
    layout.for_each_plane(
        [&](const Plane& plane, size_t from, size_t to) { copy_plane(plane, src.data() + from, copied.data() + to); });
    ASSERT_EQ(copied, expected) << "round " << round;
  }
}

TEST(ArmciLayout, NeverAcceptsADestinationThatOverlaps) {
  std::mt19937 random(2);
  int accepted = 0;
  for (int round = 0; round < 2000; ++round) {
    Shape shape = make_random_shape(random, 1);
    for (int& stride : shape.dst_stride) stride = static_cast<int>(random() % 200);
    if (get_error_message([&] { make_layout(shape); }) != "accepted") continue;
    ++accepted;
    std::set<size_t> written;
    shape.for_each_element(1, [&](size_t /*from*/, size_t to) { ASSERT_TRUE(written.insert(to).second) << round; });
  }
  EXPECT_GT(accepted, 500);
}

TEST(ArmciLayout, MergesLevelsWithoutGaps) {
  EXPECT_TRUE(make_layout({{8, 4, 1, 5}, {8, -1, 32}, {8, -1, 32}}).is_contiguous());
  int planes = 0;
  make_layout({{8, 4, 5}, {16, 64}, {8, 32}}).for_each_plane([&](const Plane& plane, size_t, size_t) {
    ++planes;
    EXPECT_EQ(plane.rows.count, 20U);
  });
  EXPECT_EQ(planes, 1);
}

TEST(ArmciLayout, ErrorsNameTheInvalidArgument) {
  const auto get_layout_error = [](const Shape& shape) { return get_error_message([&] { make_layout(shape); }); };
  EXPECT_EQ(get_layout_error({{8, -2}, {8}, {8}}), "count[1]=-2 is negative");
  EXPECT_EQ(get_layout_error({{8, 2}, {-8}, {8}}), "src_stride[0]=-8 is negative");
  EXPECT_EQ(get_layout_error({{8, 2}, {8}, {4}}),
            "destination blocks overlap: dst_stride=4 is less than the inner extent of 8 bytes");
  EXPECT_EQ(get_layout_error({{8, 2}, {}, {8}}), "argument 'src_stride' is NULL");
  EXPECT_EQ(get_layout_error({{8, INT_MAX}, {INT_MAX}, {8}}),
            "count=2147483647 blocks at stride=2147483647 exceed the address space");
  EXPECT_EQ(get_layout_error({std::vector(18, 1), {}, {}}), "levels=17 is out of range [0, 16]");
  EXPECT_TRUE(make_layout({{8, 0}, {8}, {0}}).empty());
}

TEST(ArmciAddressMap, MatchesAReferenceModel) {
  std::mt19937 random(3);
  constexpr uintptr_t kSlot = 16;
  AddressMap map;
  std::map<uintptr_t, size_t> model;
  for (int round = 0; round < 20000; ++round) {
    const uintptr_t base = kSlot * (1 + random() % 300);
    if (model.erase(base) > 0) {
      map.erase(base);
    } else {
      model[base] = 1 + random() % kSlot;
      map.insert({base, model[base], 0, 0, 0, false});
    }

    const uintptr_t address = random() % (kSlot * 303);
    const auto slot = model.find(address / kSlot * kSlot);
    const Block* found = map.find(address);
    ASSERT_EQ(found != nullptr, slot != model.end() && address % kSlot < slot->second);
    if (found == nullptr) continue;
    const size_t left = slot->second - address % kSlot;
    ASSERT_EQ(found->base, slot->first);
    ASSERT_TRUE(found->contains(address, left));
    ASSERT_FALSE(found->contains(address, left + 1));
    ASSERT_FALSE(found->contains(address, SIZE_MAX));
  }
}

TEST(ArmciScaling, LeavesOnlyRealFactorsToTheRuntime) {
  const std::complex<float> one = 1;
  const std::complex<float> real = 2;
  const std::complex<float> imaginary(1, 1);
  EXPECT_EQ(Scaling(ARMCI_ACC_CPL, &one).get_real_factor(), nullptr);
  EXPECT_EQ(Scaling(ARMCI_ACC_CPL, &real).get_real_factor(), &real);
  EXPECT_FALSE(Scaling(ARMCI_ACC_FLT, &imaginary).has_imaginary_part());
  EXPECT_TRUE(Scaling(ARMCI_ACC_CPL, &imaginary).has_imaginary_part());
  EXPECT_EQ(get_error_message([&] { Scaling(ARMCI_ACC_CPL, &one).require_whole_elements(12); }),
            "block size 12 is not a multiple of the element size 8");
  EXPECT_EQ(get_error_message([&] { Scaling(6, &one); }), "type=6 is not an ARMCI_Acc_e value");
}

}  // namespace
}  // namespace fletch::armci
