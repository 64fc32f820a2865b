#include "dart-base/src/allocator/handle_table.hpp"

#include "test/unit/common.hpp"

namespace fletch {
namespace {

TEST(HandleTable, StaleHandlesReturnNullAndReferencesStayValid) {
  HandleTable<int> table(100);
  run_in_threads(3, [&](int thread) {
    for (int value = thread; value < 3000; value += 3) {
      const std::uint64_t handle = table.add(std::make_shared<int>(value));
      const std::shared_ptr<int> held = table.find(handle);
      EXPECT_TRUE(table.remove(handle));
      EXPECT_FALSE(table.remove(handle) || table.find(handle));
      EXPECT_EQ(*held, value);
    }
  });
}

}  // namespace
}  // namespace fletch
