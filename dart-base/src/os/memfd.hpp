#pragma once

#include <sys/types.h>

#include <cstddef>
#include <expected>
#include <system_error>

#include "dart-base/src/os/file_descriptor.hpp"

namespace fletch {

/// Creates a zero-filled anonymous file in memory.
std::expected<FileDescriptor, std::error_code> create_memfd(const char* name, std::size_t bytes, mode_t mode);

}  // namespace fletch
