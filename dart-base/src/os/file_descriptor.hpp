#pragma once

#include <unistd.h>

#include "dart-base/src/util/unique_handle.hpp"

namespace fletch {

struct FileDescriptorTraits {
  using Type = int;
  static Type null() { return -1; }
  static void release(Type handle) { close(handle); }
};

using FileDescriptor = UniqueHandle<FileDescriptorTraits>;

}  // namespace fletch
