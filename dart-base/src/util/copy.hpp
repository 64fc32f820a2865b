#pragma once

#include <cstddef>
#include <cstring>

namespace fletch {

/// Below this size, glibc's memmove uses vector instructions on every processor.
constexpr std::size_t kMinLargeCopyBytes = 2048;

/// memmove for at least kMinLargeCopyBytes, at a speed that does not depend on the alignment of the buffers.
void copy_large_block(void* to, const void* from, std::size_t bytes);

/// memmove, inlined for the single elements that most transfers carry. Those are also stored exactly once: libc's
/// overlapping stores could set a flag again after its reader has cleared it.
inline void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes == 8) [[likely]] {
    std::memmove(to, from, 8);
  } else if (bytes == 4) {
    std::memmove(to, from, 4);
  } else if (bytes == 1) {
    std::memmove(to, from, 1);
  } else if (bytes == 2) {
    std::memmove(to, from, 2);
  } else if (bytes >= kMinLargeCopyBytes) {
    copy_large_block(to, from, bytes);
  } else if (bytes != 0) {
    std::memmove(to, from, bytes);
  }
}

}  // namespace fletch
