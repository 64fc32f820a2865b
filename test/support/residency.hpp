#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace fletch::test {

/// Returns the resident bytes of [start, start + size), including pages that only other processes have touched.
inline std::size_t count_resident_bytes(void* start, std::size_t size) {
  const auto page_size = static_cast<std::size_t>(getpagesize());
  const std::size_t skipped = reinterpret_cast<std::uintptr_t>(start) % page_size;
  std::vector<unsigned char> pages(size / page_size);
  EXPECT_EQ(mincore(static_cast<char*>(start) - skipped, pages.size() * page_size, pages.data()), 0);
  return std::ranges::count_if(pages, [](unsigned char state) { return (state & 1) != 0; }) * page_size;
}

}  // namespace fletch::test
