#pragma once

#include <sys/utsname.h>

#include <string>

namespace fletch {

inline std::string get_host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

}  // namespace fletch
