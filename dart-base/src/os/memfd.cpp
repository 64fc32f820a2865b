#include "dart-base/src/os/memfd.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include "dart-base/src/os/system_limits.hpp"
#include "dart-base/src/util/error.hpp"

namespace fletch {

std::expected<FileDescriptor, std::error_code> create_memfd(const char* name, std::size_t bytes, mode_t mode) {
  if (bytes > get_file_size_limit()) return std::unexpected(std::make_error_code(std::errc::file_too_large));
  FileDescriptor file(memfd_create(name, MFD_CLOEXEC));
  if (!file || fchmod(file.get(), mode) != 0 || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) {
    return std::unexpected(get_system_error());
  }
  return file;
}

}  // namespace fletch
