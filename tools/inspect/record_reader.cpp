#include "tools/inspect/record_reader.hpp"

#include <fcntl.h>
#include <sys/uio.h>

#include <algorithm>
#include <charconv>
#include <format>
#include <memory>

#include "tools/inspect/process.hpp"
#include "tools/inspect/rank_list.hpp"

namespace fletch::inspect {
namespace {

std::string get_record_path() { return std::format("/memfd:{}{}", kStatusRecordName, kDeletedSuffix); }

/// Returns nullopt if `pid` has no record, and an invalid descriptor if its descriptors are hidden or open fails.
std::optional<FileDescriptor> open_record_file(int pid) {
  const std::string expected_target = get_record_path();
  const std::string directory_path = std::format("/proc/{}/fd", pid);
  const FileDescriptor directory(open(directory_path.c_str(), O_PATH | O_CLOEXEC));
  bool any_visible = false;
  for (const int number : list_numeric_entries(directory_path)) {
    const std::string name = std::to_string(number);
    const std::string target = read_link(name, directory.get());
    if (target == expected_target)
      return FileDescriptor(openat(directory.get(), name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    any_visible = any_visible || !target.empty();
  }
  return any_visible ? std::nullopt : std::optional(FileDescriptor());
}

uint64_t find_record_address(int pid) {
  const std::string maps = read_proc_file(pid, "maps");
  const size_t name = maps.find(get_record_path());
  uint64_t address = 0;
  if (name != std::string::npos) std::from_chars(&maps[maps.rfind('\n', name) + 1], &maps[name], address, 16);
  return address;
}

bool is_valid_slot(const WaitSlot& slot) {
  return slot.state == WaitSlot::kPublished && slot.kind >= 0 && slot.kind <= static_cast<int>(WaitKind::kMpi);
}

}  // namespace

RecordReader::RecordReader(int pid, AccessMethod method) : pid_(pid) {
  std::optional<FileDescriptor> file = method == AccessMethod::kMemory ? FileDescriptor() : open_record_file(pid);
  if (!file) return;
  file_ = std::move(*file);
  if (!file_) address_ = find_record_address(pid);
}

bool RecordReader::read_bytes(size_t offset, void* buffer, size_t bytes) const {
  if (!file_ && address_ == 0) return false;
  const iovec local{buffer, bytes};
  const iovec remote{reinterpret_cast<void*>(address_ + offset), bytes};
  const ssize_t bytes_read = file_ ? pread(file_.get(), buffer, bytes, static_cast<off_t>(offset))
                                   : process_vm_readv(pid_, &local, 1, &remote, 1, 0);
  return bytes_read == static_cast<ssize_t>(bytes);
}

std::optional<StatusHeader> RecordReader::read_header() const {
  StatusHeader header{};
  const bool valid = read_bytes(0, &header, sizeof header) && header.magic == kStatusRecordMagic && header.unit >= 0 &&
                     header.unit < header.size && header.size <= kMaxRanks;
  return valid ? std::optional(header) : std::nullopt;
}

UnitSet RecordReader::read_members(size_t slot, int unit_count) const {
  std::vector<unsigned char> bitmap(StatusRecord::get_bitmap_bytes(unit_count));
  if (!read_bytes(StatusRecord::get_bitmap_offset(slot, unit_count), bitmap.data(), bitmap.size())) return {};
  std::vector<int> members;
  for (int unit = 0; unit < unit_count; ++unit) {
    if ((bitmap[unit / 8] >> (unit % 8) & 1) != 0) members.push_back(unit);
  }
  return UnitSet::from_sorted(members);
}

std::optional<UnitStatus> RecordReader::read_status() const {
  const std::optional<StatusHeader> found = read_header();
  const auto record = std::make_unique<StatusRecord>();
  if (!found || !read_bytes(0, record.get(), sizeof(StatusRecord))) return std::nullopt;

  UnitStatus status;
  for (size_t index = 0; index < StatusRecord::kWaitSlots; ++index) {
    const WaitSlot& slot = record->waits[index];
    status.transition_count += slot.transition_count;
    if (!is_valid_slot(slot)) continue;
    UnitSet members = slot.has_members != 0 ? read_members(index, found->size) : UnitSet();
    WaitSlot second_copy{};
    if (!read_bytes(offsetof(StatusRecord, waits) + index * sizeof second_copy, &second_copy, sizeof second_copy))
      return std::nullopt;
    if (!slot.is_same_wait(second_copy)) continue;
    const uint64_t now = std::max(get_monotonic_ns(), slot.since_ns);
    status.waits.push_back({.kind = static_cast<WaitKind>(slot.kind),
                            .call = std::string(slot.get_call_name()),
                            .team = slot.team,
                            .sequence_number = slot.sequence_number,
                            .peer = slot.peer < found->size ? slot.peer : -1,
                            .tag = slot.tag,
                            .members = std::move(members),
                            .seconds = static_cast<double>(now - slot.since_ns) * 1e-9,
                            .since_ns = slot.since_ns});
  }
  for (size_t team = 0; team < StatusRecord::kMaxTeams; ++team) {
    if (record->team_sequence_numbers[team] != 0)
      status.team_sequence_numbers[static_cast<int>(team)] = record->team_sequence_numbers[team];
  }
  for (const uint64_t key : record->held_locks) {
    if (key != 0) status.held_locks.emplace_back(StatusRecord::get_lock_team(key), StatusRecord::get_lock_serial(key));
  }
  return status;
}

void compare_samples(const UnitStatus& earlier, UnitStatus& later) {
  later.has_progressed = earlier.transition_count != later.transition_count ||
                         earlier.team_sequence_numbers != later.team_sequence_numbers ||
                         earlier.held_locks != later.held_locks;
  for (UnitWait& wait : later.waits) {
    wait.is_persistent =
        std::ranges::any_of(earlier.waits, [&](const UnitWait& before) { return before.since_ns == wait.since_ns; });
  }
}

}  // namespace fletch::inspect
