#include "dart-base/src/datatype/batch.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "dart-base/src/datatype/operation.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// A radix sort over the address bits that differ: comparing random addresses would mispredict at every step.
void Batch::sort_by_address() {
  const auto by_address = [](const Entry& left, const Entry& right) { return left.address < right.address; };
  if (std::is_sorted(entries_.begin(), entries_.end(), by_address)) return;
  constexpr int kDigitBits = 9;
  constexpr std::size_t kDigits = 1 << kDigitBits;
  std::uint64_t differing_bits = 0;
  for (const Entry& entry : entries_) differing_bits |= entry.address ^ entries_.front().address;
  std::vector<Entry> sorted(entries_.size());
  for (int shift = __builtin_ctzl(differing_bits); shift < 64 && differing_bits >> shift != 0; shift += kDigitBits) {
    std::array<std::uint32_t, kDigits> starts{};
    for (const Entry& entry : entries_) ++starts[(entry.address >> shift) % kDigits];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const Entry& entry : entries_) sorted[starts[(entry.address >> shift) % kDigits]++] = entry;
    entries_.swap(sorted);
  }
}

[[gnu::always_inline]] inline std::byte* Batch::append(std::size_t message_index, std::uint64_t address,
                                                       std::size_t bytes) {
  if (message_index != 0 && message_index == messages_.size()) messages_.emplace_back();
  FLETCH_ASSERT(message_index < messages_.size());
  Message& message = messages_[message_index];
  if (!message.sizes.empty() && message.addresses.back() + message.sizes.back() == address) {
    message.sizes.back() += bytes;
  } else {
    message.addresses.push_back(address);
    message.sizes.push_back(bytes);
  }
  if (message_index == 0) return &message.data[std::exchange(first_message_bytes_, first_message_bytes_ + bytes)];
  message.data.resize(message.data.size() + bytes);
  return &message.data[message.data.size() - bytes];
}

inline void Batch::pack_entry(const Entry& entry, std::byte* message_data) {
  if (key_.kind == Kind::kGet) {
    reads_[entry.operand_index].offset = message_data - messages_.front().data.data();
  } else {
    copy_bytes(message_data, &operands_[entry.operand_index], entry.size);
  }
}

void Batch::coalesce_overlapping(Entry* first, Entry* last, std::uint64_t end) {
  const std::uint64_t start = first->address;
  const bool has_same_range = std::all_of(first, last, [&](const Entry& entry) { return entry.size == end - start; });
  std::sort(first, last,
            [](const Entry& left, const Entry& right) { return left.operand_index < right.operand_index; });
  if (key_.kind != Kind::kAccumulate || (has_same_range && key_.op == DART_OP_REPLACE)) {
    std::byte* merged = append(0, start, end - start);
    for (const Entry* entry = first; entry != last; ++entry) pack_entry(*entry, merged + (entry->address - start));
  } else if (has_same_range && is_integer(key_.type)) {
    std::byte* total = append(0, start, end - start);
    pack_entry(*first, total);
    for (const Entry* entry = first + 1; entry != last; ++entry) {
      kKernels[key_.type][key_.op].combine(&operands_[entry->operand_index], total,
                                           entry->size / kBasicSizes[key_.type], nullptr);
    }
  } else {
    // Combining floating-point operands here would round differently, so each goes in a later message than its
    // predecessor.
    for (const Entry* entry = first; entry != last; ++entry) {
      pack_entry(*entry, append(entry - first, entry->address, entry->size));
    }
  }
}

std::vector<Batch::Message>& Batch::coalesce_operations() try {
  sort_by_address();
  Message& first_message = messages_.front();
  first_message.addresses.reserve(entries_.size());
  first_message.sizes.reserve(entries_.size());
  first_message.data.resize(bytes_);
  Entry* const entries_end = entries_.data() + entries_.size();
  for (Entry* first = entries_.data(); first != entries_end;) {
    Entry* last = first + 1;
    std::uint64_t end = first->address + first->size;
    for (; last != entries_end && last->address < end; ++last) end = std::max(end, last->address + last->size);
    if (last == first + 1) [[likely]] {
      pack_entry(*first, append(0, first->address, first->size));
    } else {
      coalesce_overlapping(first, last, end);
    }
    first = last;
  }
  FLETCH_ASSERT(first_message_bytes_ <= bytes_);
  messages_.front().data.resize(first_message_bytes_);
  if (entries_.empty()) messages_.clear();  // The first `add_write` has failed.
  return messages_;
} catch (...) {
  reads_.clear();  // `unpack_results` has no data for them.
  throw;
}

void Batch::reset(const Key& key) {
  key_ = key;
  bytes_ = first_message_bytes_ = 0;
  entries_.clear();
  reads_.clear();
  messages_.resize(1);
  messages_.front().addresses.clear();
  messages_.front().sizes.clear();
}

void Batch::unpack_results() const {
  for (const Read& read : reads_) copy_bytes(read.destination, &messages_.front().data[read.offset], read.size);
}

}  // namespace fletch
