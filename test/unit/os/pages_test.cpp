#include "dart-base/src/os/pages.hpp"

#include "dart-base/src/os/system_limits.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "test/unit/mock_file_tree.hpp"

namespace fletch {
namespace {

TEST(Pages, PinningIsDetectedFromDevicesOrPinnedMemory) {
  const auto can_pin_with_file = [](const char* path, const char* text) {
    const MockFileTree tree;
    tree.write_file(path, text);
    return can_mpi_pin_pages(tree.root());
  };
  for (const char* device : {"/dev/infiniband/uverbs1", "/dev/cxi0", "/dev/hfi1_0", "/dev/knem"}) {
    EXPECT_TRUE(can_pin_with_file(device, "")) << device;
  }
  EXPECT_FALSE(can_pin_with_file("/dev/infiniband/rdma_cm", ""));
  EXPECT_TRUE(can_pin_with_file("/proc/self/status", "VmLck:\t 0 kB\nVmPin:\t 64 kB"));
  EXPECT_FALSE(can_pin_with_file("/proc/self/status", "VmLck:\t 8 kB\nVmPin:\t 0 kB"));
}

TEST(Pages, HugePagesFollowTheSettingForSharedMemory) {
  const MockFileTree tree;
  EXPECT_EQ(get_max_shared_page_size(tree.root()), get_page_size());
  tree.write_file("/sys/kernel/mm/transparent_hugepage/shmem_enabled", "always advise [never] deny");
  EXPECT_EQ(get_max_shared_page_size(tree.root()), get_page_size());
  tree.write_file("/sys/kernel/mm/transparent_hugepage/shmem_enabled", "always [advise] never deny");
  EXPECT_EQ(get_max_shared_page_size(tree.root()), 2 * kMiB);
}

}  // namespace
}  // namespace fletch
