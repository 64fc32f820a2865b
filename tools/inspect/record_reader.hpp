#pragma once

#include <cstdint>
#include <optional>

#include "dart-base/src/diagnostics/status_record.hpp"
#include "dart-base/src/os/file_descriptor.hpp"
#include "tools/inspect/report.hpp"

namespace fletch::inspect {

/// Reads a running unit's status record through /proc/PID/fd, which needs no ptrace permission. If that is
/// inaccessible, it falls back to process_vm_readv.
class RecordReader {
 public:
  enum class AccessMethod { kDescriptorFirst, kMemory };

  explicit RecordReader(int pid, AccessMethod method = AccessMethod::kDescriptorFirst);

  /// Both return nullopt if the record is missing, inaccessible or of another layout version.
  [[nodiscard]] std::optional<StatusHeader> read_header() const;
  [[nodiscard]] std::optional<UnitStatus> read_status() const;

 private:
  [[nodiscard]] bool read_bytes(size_t offset, void* buffer, size_t bytes) const;
  [[nodiscard]] UnitSet read_members(size_t slot, int unit_count) const;

  int pid_;
  uint64_t address_ = 0;
  FileDescriptor file_;
};

/// Sets `is_persistent` and `has_progressed` in `later`.
void compare_samples(const UnitStatus& earlier, UnitStatus& later);

}  // namespace fletch::inspect
