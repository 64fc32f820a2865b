#include "dart-base/src/shm/workspace_pool.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <memory>
#include <mutex>
#include <utility>

#include "dart-base/src/util/assert.hpp"

namespace fletch {

WorkspacePool::WorkspacePool(WorkspaceDirectory directory, int local_rank, std::size_t data_bytes, Allocate allocate)
    : directory_(directory), min_data_bytes_(data_bytes), allocate_(std::move(allocate)) {
  const auto* first_header = reinterpret_cast<std::byte*>(add_entry(data_bytes)->header);
  directory_.first_offsets[local_rank] = first_header - directory_.memory.data();
  for (int count = 1; count < kPreallocatedCount; ++count) add_entry(data_bytes);
}

std::list<WorkspacePool::Entry>::iterator WorkspacePool::add_entry(std::size_t data_bytes) {
  // Workspaces are never freed, since peers traverse the list at any time. Powers of two bound the waste.
  data_bytes = data_bytes <= min_data_bytes_ ? min_data_bytes_ : std::bit_ceil(data_bytes);
  std::list<Entry> added(1);
  std::byte* memory = allocate_(sizeof(WorkspaceHeader) + data_bytes);
  // The flags stay uninitialized, and their pages untouched, until the first reduction.
  auto* header = std::start_lifetime_as<WorkspaceHeader>(memory);
  header->key.store(0, std::memory_order_relaxed);
  header->next_offset.store(WorkspaceHeader::kNoOffset, std::memory_order_relaxed);
  header->end_sequence_number = 0;
  if (last_header_ != nullptr) {
    last_header_->next_offset.store(memory - directory_.memory.data(), std::memory_order_release);
  }
  last_header_ = header;
  added.front() = {.header = header, .data_bytes = data_bytes};
  entries_.splice(entries_.end(), added);
  return std::prev(entries_.end());
}

std::uint64_t WorkspacePool::get_max_counter() {
  const std::scoped_lock guard(lock_);
  return max_counter_;
}

bool WorkspacePool::is_known_finished(const Entry& entry, const WorkspaceKeys& keys) {
  // A member that has joined a later collective of the same team has finished this one.
  return entry.finished_count == entry.members.size() ||
         (entry.keys.team_id == keys.team_id && entry.keys.first_counter == keys.first_counter &&
          entry.keys.counter + 1 < keys.counter);
}

bool WorkspacePool::have_readers_finished(Entry& entry) const {
  for (; entry.finished_count < entry.members.size(); ++entry.finished_count) {
    // A reader without the key has already reused its workspace.
    const WorkspaceHeader* reader =
        directory_.find_header(entry.members[entry.finished_count].local_rank, entry.keys.get_key());
    if (reader != nullptr && reader->consumed.load(std::memory_order_acquire) != WorkspaceHeader::kFinished) {
      return false;
    }
  }
  return true;
}

WorkspaceHeader* WorkspacePool::try_acquire(const WorkspaceKeys& keys, const LocalRankList& members,
                                            std::size_t data_bytes) {
  FLETCH_ASSERT(keys.first_counter != 0 && keys.counter >= keys.first_counter);
  const std::scoped_lock guard(lock_);
  // Take the most recent one that needs no check, which is still in the caches, and otherwise the oldest.
  auto entry = entries_.end();
  for (auto candidate = entries_.begin(); candidate != entries_.end(); ++candidate) {
    if (candidate->is_in_use || candidate->data_bytes < data_bytes) continue;
    entry = candidate;
    if (is_known_finished(*entry, keys)) break;
  }
  if (entry == entries_.end()) entry = add_entry(data_bytes);
  if (!is_known_finished(*entry, keys) && !have_readers_finished(*entry)) return nullptr;

  entry->members = LocalRankList(members);  // Unchanged if the copy throws.
  entry->finished_count = members.size();
  entry->keys = keys;
  entry->is_in_use = true;
  entries_.splice(entries_.begin(), entries_, entry);
  max_counter_ = std::max(max_counter_, keys.counter);

  WorkspaceHeader& header = *entry->header;
  header.key.store(keys.get_key(), std::memory_order_release);
  header.produced.store(0, std::memory_order_relaxed);
  header.consumed.store(0, std::memory_order_relaxed);
  header.consumed_carry.store(0, std::memory_order_relaxed);
  return &header;
}

void WorkspacePool::release(WorkspaceHeader& header, bool has_readers) {
  const std::scoped_lock guard(lock_);
  Entry& entry = *std::ranges::find(entries_, &header, &Entry::header);
  FLETCH_ASSERT(entry.is_in_use);
  entry.is_in_use = false;
  if (has_readers) {
    entry.finished_count = 0;
  } else {
    header.key.store(0, std::memory_order_release);  // The team's next collective has the same key.
  }
}

}  // namespace fletch
