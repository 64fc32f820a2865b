#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace fletch {

/// Frees shared `pages`, which then read as zero in every process. Returns false if the kernel refuses.
[[nodiscard]] bool decommit_pages(std::span<std::byte> pages);

/// Makes `pages` resident without changing them. Returns false where a first access would raise SIGBUS.
[[nodiscard]] bool populate_pages(std::span<std::byte> pages);

/// Whether MPI can pin this process's pages and cache the registration: the host has a device for RDMA or for
/// single-copy transfers, or some pages are already pinned. `root` is a prefix for every path that is read.
bool can_mpi_pin_pages(const std::string& root = "");

/// The size of a transparent huge page if shared memory can get them, else that of a base page.
std::size_t get_max_shared_page_size(const std::string& root = "");

/// The size of a free address range: `bytes` if possible, else as much as leaves the program room for other mappings.
std::size_t find_free_address_space(std::size_t bytes);

}  // namespace fletch
