#pragma once

#include <cstddef>

namespace fletch {

/// Whether this process can open a network card that does RDMA.
bool has_rdma_device();

/// `ulimit -l`, in bytes.
std::size_t get_locked_memory_limit();

/// Whether `ulimit -l` lets this process pin `bytes` beyond what it has pinned.
bool can_pin_bytes(std::size_t bytes);

}  // namespace fletch
