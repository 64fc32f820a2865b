#include "dart-base/src/diagnostics/wait_reason.hpp"

#include <format>

namespace fletch {

std::string describe_wait(std::string_view call, const WaitReason& reason) {
  const auto format_if_known = [](const char* prefix, int id) {
    return id < 0 ? std::string() : std::format("{}{}", prefix, id);
  };
  const std::string location = std::format("in {}", call);
  switch (reason.kind) {
    case WaitKind::kLock:
      return std::format("{} for lock {}{}{}", location, reason.tag, format_if_known(" of team ", reason.team),
                         format_if_known(" behind unit ", reason.peer));
    case WaitKind::kSend:
      return std::format("{} to send a message with tag {}{}", location, reason.tag,
                         format_if_known(" to unit ", reason.peer));
    case WaitKind::kReceive:
      return std::format("{} for a message with tag {}{}", location, reason.tag,
                         format_if_known(" from unit ", reason.peer));
    case WaitKind::kRemote:
      return std::format("{} for a remote operation{}", location, format_if_known(" on unit ", reason.peer));
    case WaitKind::kSignal:
      return std::format("{} for a signal", location);
    case WaitKind::kCollective:
    case WaitKind::kMpi:
      break;
  }
  return location + format_if_known(" on team ", reason.team);
}

std::string format_seconds(double seconds) { return std::format("{:.{}f} s", seconds, seconds < 9.95 ? 1 : 0); }

}  // namespace fletch
