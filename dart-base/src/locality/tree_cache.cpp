#include "dart-base/src/locality/tree_cache.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <new>

#include "dart-base/src/os/system_limits.hpp"
#include "dart-base/src/sync/spin_lock.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

struct TreeCache::Entry {
  std::uint64_t key;
  const std::byte* view;  // The address of the builder's mapping.
  void* object;
  std::size_t offset;
  std::size_t bytes;
};

/// The first page of the file. All zeros is the empty state. Entries are never removed.
struct TreeCache::Directory {
  SpinLock lock;
  bool is_full;
  std::size_t entry_count;
  std::array<Entry, kMaxEntries> entries;
};

namespace {

/// Only a hint. It lies above a program's own image and far below the kernel's choices, so it is usually free.
constexpr std::uintptr_t kPreferredTreeAddress = std::uintptr_t{1} << 38;

/// Drops private copies, so that the range shows the file again. Fails for locked pages.
bool discard_private_pages(std::byte* start, std::size_t bytes) {
  return madvise(start, bytes, MADV_DONTNEED) == 0 && mprotect(start, bytes, PROT_NONE) == 0;
}

}  // namespace

std::size_t TreeCache::compute_capacity(int unit_count) {
  constexpr std::size_t kBytesPerUnit = 3072;  // 14 levels of domains.
  constexpr std::size_t kSparePages = 16;
  return round_up(unit_count * kBytesPerUnit, get_page_size()) + kSparePages * get_page_size();
}

TreeCache::TreeCache(int descriptor, std::size_t file_offset, std::span<std::byte> shared_view)
    : shared_view_(shared_view) {
  static_assert(sizeof(Directory) <= 4096);
  // PROT_NONE, because strict overcommit charges a writable private mapping in full.
  void* view =
      mmap(reinterpret_cast<void*>(kPreferredTreeAddress),  // NOLINT(performance-no-int-to-ptr)
           shared_view.size(), PROT_NONE, MAP_PRIVATE | MAP_NORESERVE, descriptor, static_cast<off_t>(file_offset));
  is_usable_ = view != MAP_FAILED;
  if (is_usable_) private_view_ = static_cast<std::byte*>(view);
}

TreeCache::~TreeCache() {
  if (private_view_ != nullptr) munmap(private_view_, shared_view_.size());
}

std::shared_ptr<void> TreeCache::acquire(std::uint64_t key, const Builder& build) {
  Directory& directory = *reinterpret_cast<Directory*>(shared_view_.data());
  const std::scoped_lock guard(directory.lock);
  if (!is_usable_) return nullptr;
  const auto entries = std::span(directory.entries).first(directory.entry_count);
  const auto index = static_cast<std::size_t>(
      std::ranges::find_if(entries,
                           [&](const Entry& entry) { return entry.key == key && entry.view == private_view_; }) -
      entries.begin());
  if (index == entries.size() && !append_entry(directory, key, build)) return nullptr;

  const Entry& entry = directory.entries[index];
  std::byte* const start = private_view_ + entry.offset;
  if (is_in_use_[index] || mprotect(start, entry.bytes, PROT_READ | PROT_WRITE) != 0) return nullptr;
  is_in_use_[index] = true;
  return {entry.object, [cache = shared_from_this(), index, start, bytes = entry.bytes](void*) {
            cache->is_in_use_[index] = !discard_private_pages(start, bytes);
          }};
}

/// Builds in the private view, where the pointers are valid, and then copies the bytes into the file.
bool TreeCache::append_entry(Directory& directory, std::uint64_t key, const Builder& build) {
  const Entry* last = directory.entry_count == 0 ? nullptr : &directory.entries[directory.entry_count - 1];
  const std::size_t offset = last == nullptr ? get_page_size() : last->offset + last->bytes;
  FLETCH_ASSERT(offset <= shared_view_.size());
  const std::size_t free_bytes = shared_view_.size() - offset;
  std::byte* const start = private_view_ + offset;
  if (directory.is_full || free_bytes == 0 || mprotect(start, free_bytes, PROT_READ | PROT_WRITE) != 0) return false;

  is_usable_ = false;  // Private pages would hide the trees that other units append.
  bool is_built = false;
  try {
    std::pmr::monotonic_buffer_resource arena(start, free_bytes, std::pmr::null_memory_resource());
    void* object = build(arena);
    const auto used_bytes = static_cast<std::size_t>(static_cast<std::byte*>(arena.allocate(1, 1)) - start);
    std::memcpy(&shared_view_[offset], start, used_bytes);
    directory.entries[directory.entry_count++] = {key, private_view_, object, offset,
                                                  round_up(used_bytes, get_page_size())};
    is_built = true;
  } catch (const std::bad_alloc&) {
    directory.is_full = true;
  }
  if (directory.entry_count == kMaxEntries) directory.is_full = true;
  is_usable_ = discard_private_pages(start, free_bytes);
  return is_built;
}

}  // namespace fletch
