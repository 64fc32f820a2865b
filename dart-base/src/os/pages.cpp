#include "dart-base/src/os/pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string_view>
#include <system_error>

#include "dart-base/src/os/system_limits.hpp"
#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {
namespace {

/// MADV_POPULATE_WRITE, which headers before Linux 5.14 lack.
constexpr int kPopulateWrite = 23;

bool has_entry_with_prefix(const std::string& directory, std::span<const std::string_view> prefixes) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); })) return true;
  }
  return false;
}

bool can_reserve_addresses(std::size_t bytes) {
  void* address = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return address != MAP_FAILED && munmap(address, bytes) == 0;
}

}  // namespace

bool decommit_pages(std::span<std::byte> pages) { return madvise(pages.data(), pages.size(), MADV_REMOVE) == 0; }

bool populate_pages(std::span<std::byte> pages) {
  if (madvise(pages.data(), pages.size(), kPopulateWrite) == 0) return true;
  if (errno != EINVAL) return false;
  // A read fault also allocates a page of shared memory.
  const volatile std::byte* data = pages.data();
  for (std::size_t offset = 0; offset < pages.size(); offset += get_page_size()) {
    [[maybe_unused]] const std::byte value = data[offset];
  }
  return true;
}

bool can_mpi_pin_pages(const std::string& root) {
  // Slingshot, Omni-Path, TrueScale, Aries, BXI, Tofu, and two kernel modules for copies within a node.
  static constexpr auto kDevices =
      std::to_array<std::string_view>({"cxi", "hfi1", "ipath", "kgni", "bxi", "tof", "knem", "xpmem"});
  static constexpr auto kVerbsDevices = std::to_array<std::string_view>({"uverbs"});
  return has_entry_with_prefix(root + "/dev/infiniband", kVerbsDevices) ||
         has_entry_with_prefix(root + "/dev", kDevices) || read_kib_fields(root + "/proc/self/status", {"VmPin"}) > 0;
}

std::size_t get_max_shared_page_size(const std::string& root) {
  const std::string directory = root + "/sys/kernel/mm/transparent_hugepage/";
  std::string modes;
  std::getline(std::ifstream(directory + "shmem_enabled"), modes);
  const bool is_enabled = !modes.empty() && !modes.contains("[never]") && !modes.contains("[deny]");
  return is_enabled ? read_first_number(directory + "hpage_pmd_size", 2 * kMiB) : get_page_size();
}

std::size_t find_free_address_space(std::size_t bytes) {
  constexpr std::size_t kMaxHeadroom = kMiB * kMiB;
  std::size_t size = bytes;
  while (size > kMiB && !can_reserve_addresses(size)) size -= size / 16;
  return size == bytes ? size : size - std::min(size / 2, kMaxHeadroom);
}

}  // namespace fletch
