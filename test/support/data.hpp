#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

/// Compares two contiguous ranges byte by byte, and reports only the first difference.
#define EXPECT_SAME(actual, ...)                                                                                      \
  ::fletch::test::expect_bytes_equal(::fletch::test::as_byte_span(actual), ::fletch::test::as_byte_span(__VA_ARGS__), \
                                     __FILE__, __LINE__)

namespace fletch::test {

using Bytes = std::vector<unsigned char>;

/// Returns `size` pseudorandom bytes that depend on `seed`, so that data at a wrong offset is detected.
Bytes make_pattern(std::size_t size, std::uint64_t seed);

/// Copies `source` into `target`, starting at byte `offset`.
void copy_bytes(std::span<unsigned char> target, std::size_t offset, const Bytes& source);

template <typename Range>
std::span<const std::byte> as_byte_span(const Range& range) {
  return std::as_bytes(std::span(range));
}

bool expect_bytes_equal(std::span<const std::byte> actual, std::span<const std::byte> expected, const char* file,
                        int line);

}  // namespace fletch::test
