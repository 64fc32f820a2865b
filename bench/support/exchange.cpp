#include "bench/support/exchange.hpp"

#include <memory>

#include "bench/support/window.hpp"

namespace fletch::bench {
namespace {

class Exchange {
 public:
  explicit Exchange(SlotLayout slots)
      : words_per_unit_(slots == SlotLayout::kPacked ? 4 : 16),
        words_per_region_((words_per_unit_ * unit_count_ + 15) / 16 * 16),
        window_(kRegionCount * words_per_region_ * sizeof(std::uint64_t), WindowKind::kShared) {}

  /// A cache line's latency depends on its address, so successive batches use different regions.
  void select_next_region() {
    region_ = window_.get_mapped_address(0) + (batch_count_++ % kRegionCount) * words_per_region_;
  }

  void run(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t round = ++round_;
      std::uint64_t* slots = region_ + 2 * (round % 2);
      std::uint64_t* own_slot = slots + rank_ * words_per_unit_;
      own_slot[1] = round;
      std::atomic_ref(own_slot[0]).store(round, std::memory_order_release);
      std::uint64_t sum = round;
      for (std::size_t unit = 0; unit < unit_count_; ++unit) {
        if (unit != rank_) {
          spin_until(slots[unit * words_per_unit_], round);
          sum += slots[unit * words_per_unit_ + 1];
        }
      }
      require(sum == round * unit_count_, "shared-memory exchange: sum differs from round * unit count");
    }
  }

 private:
  static constexpr std::size_t kRegionCount = 32;
  std::size_t rank_ = get_rank();
  std::size_t unit_count_ = get_unit_count();
  std::size_t words_per_unit_;
  std::size_t words_per_region_;
  Window window_;
  std::uint64_t* region_ = nullptr;
  std::size_t batch_count_ = 0;
  std::uint64_t round_ = 0;
};

}  // namespace

Variant make_exchange_variant(double target, SlotLayout slots) {
  auto state = std::make_shared<Exchange>(slots);
  return {.name = slots == SlotLayout::kPacked ? "exchange in one shared line" : "exchange",
          .run = [state](std::size_t count) { state->run(count); },
          .target = target,
          .prepare = [state](std::size_t) { state->select_next_region(); }};
}

Variant make_atomic_add_variant(double target) {
  auto run_adds = [](std::size_t count) {
    std::atomic<std::uint64_t> word = 0;
    do_not_optimize(&word);
    for (std::size_t i = 0; i < count; ++i) {
      do_not_optimize(word.fetch_add(1));
    }
  };
  return {.name = "CPU atomic add", .run = run_adds, .target = target};
}

}  // namespace fletch::bench
