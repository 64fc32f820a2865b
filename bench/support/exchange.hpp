#pragma once

#include <atomic>
#include <cstdint>

#include "bench/support/harness.hpp"

/// Hardware baselines: plain loads, stores and atomics on one node, without a library.
namespace fletch::bench {

/// Spins until `word` holds `value`. The pause makes a cache line transfer about 25% faster.
inline void spin_until(std::uint64_t& word, std::uint64_t value) {
  while (std::atomic_ref(word).load(std::memory_order_acquire) != value) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
}

/// Layout of the units' slots in an exchange. Packing two units per cache line was the fastest of eight layouts at 2
/// units.
enum class SlotLayout { kPacked, kLinePerUnit };

/// Times an exchange: a shared-memory allreduce of one word. Collective; requires one node and a core per unit.
Variant make_exchange_variant(double target = 0, SlotLayout slots = SlotLayout::kLinePerUnit);

/// Returns both layouts. `target` applies to SlotLayout::kLinePerUnit.
inline std::vector<Variant> make_exchange_variants(double target) {
  return {make_exchange_variant(target), make_exchange_variant(0, SlotLayout::kPacked)};
}

/// An atomic add to a word that no other core touches.
Variant make_atomic_add_variant(double target = 0);

}  // namespace fletch::bench
