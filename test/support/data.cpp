#include "test/support/data.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "test/support/random.hpp"

namespace fletch::test {

Bytes make_pattern(std::size_t size, std::uint64_t seed) {
  Random random(seed);
  Bytes bytes(size);
  for (std::size_t done = 0; done < size; done += sizeof(std::uint64_t)) {
    const std::uint64_t word = random.draw_bits();
    std::memcpy(&bytes[done], &word, std::min(sizeof(word), size - done));
  }
  return bytes;
}

void copy_bytes(std::span<unsigned char> target, std::size_t offset, const Bytes& source) {
  std::ranges::copy(source, target.subspan(offset, source.size()).begin());
}

bool expect_bytes_equal(std::span<const std::byte> actual, std::span<const std::byte> expected, const char* file,
                        int line) {
  if (actual.size() != expected.size()) {
    ADD_FAILURE_AT(file, line) << "Size is " << actual.size() << " bytes, expected " << expected.size();
    return false;
  }
  if (actual.empty() || std::memcmp(actual.data(), expected.data(), actual.size()) == 0) {
    return true;
  }
  const auto [actual_byte, expected_byte] = std::ranges::mismatch(actual, expected);
  ADD_FAILURE_AT(file, line) << "Byte " << actual_byte - actual.begin() << " of " << actual.size() << " is "
                             << static_cast<int>(*actual_byte) << ", expected " << static_cast<int>(*expected_byte);
  return false;
}

}  // namespace fletch::test
