#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace fletch {

/// Whether data reaches the core that has just written `word` faster through memory than from this core's cache. That
/// holds on AMD's processors between cores without a common L3 cache. It times one load of `word`, which this core must
/// not have read since, because the topology does not tell: processes migrate, and hypervisors move virtual CPUs.
bool prefers_nontemporal_stores(const std::atomic<std::uint64_t>& word);

/// memcpy with stores that bypass the caches. They are ordered before later stores.
void copy_nontemporal(std::byte* to, const std::byte* from, std::size_t bytes);

}  // namespace fletch
