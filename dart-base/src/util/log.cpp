#include "dart-base/src/util/log.hpp"

#include <cstdio>

namespace fletch {

void print_formatted_message(std::string_view format, std::format_args arguments) {
  // std::println would throw if standard error is closed.
  std::fputs(("fletch: " + std::vformat(format, arguments) + '\n').c_str(), stderr);
}

}  // namespace fletch
