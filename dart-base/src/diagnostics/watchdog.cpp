#include "dart-base/src/diagnostics/watchdog.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <format>
#include <mutex>

#include "dart-base/src/diagnostics/status_record.hpp"
#include "dart-base/src/os/scoped_signal_mask.hpp"
#include "dart-base/src/util/log.hpp"

namespace fletch {

void print_hang_warning(int unit, std::string_view call, const WaitReason& reason, uint64_t waited_ns) noexcept {
  try {
    const bool append_peer = reason.kind == WaitKind::kCollective && reason.peer >= 0;
    print_message("unit {} has waited {} {}{}; `fletch why` tells more", unit,
                  format_seconds(static_cast<double>(waited_ns) * 1e-9), describe_wait(call, reason),
                  append_peer ? std::format(" for unit {}", reason.peer) : "");
  } catch (const std::bad_alloc&) {
    std::fputs("fletch: a unit has waited for DART_HANG_WARN seconds; `fletch why` tells more\n", stderr);
  }
}

Watchdog::Watchdog(int record_descriptor, int unit, double warn_after_ns)
    : descriptor_(record_descriptor), unit_(unit), warn_after_ns_(warn_after_ns) {
  const ScopedSignalMask blocked;  // The application's signal handlers must not run on this thread.
  thread_ = std::jthread([this](const std::stop_token& stop) { monitor_waits(stop); });
}

void Watchdog::monitor_waits(const std::stop_token& stop) {
  const std::chrono::nanoseconds period(static_cast<int64_t>(std::clamp(warn_after_ns_ / 10, 1e7, 1e10)));
  std::mutex mutex;
  std::unique_lock lock(mutex);
  decltype(StatusRecord::waits) previous{};
  decltype(StatusRecord::waits) current{};
  std::array<uint64_t, StatusRecord::kWaitSlots> warned_serials{};
  for (; !stop_condition_.wait_for(lock, stop, period, [&] { return stop.stop_requested(); }); previous = current) {
    if (pread(descriptor_, current.data(), sizeof current, offsetof(StatusRecord, waits)) != sizeof current) return;
    for (size_t index = 0; index < current.size(); ++index) {
      const WaitSlot& slot = current[index];
      if (!previous[index].is_same_wait(slot) || slot.kind != static_cast<int>(WaitKind::kRemote)) continue;
      const uint64_t waited_ns = get_monotonic_ns() - slot.since_ns;
      if (static_cast<double>(waited_ns) < warn_after_ns_ || warned_serials[index] == slot.serial) continue;
      warned_serials[index] = slot.serial;
      print_hang_warning(unit_, slot.get_call_name(), {.kind = WaitKind::kRemote, .peer = slot.peer}, waited_ns);
    }
  }
}

}  // namespace fletch
