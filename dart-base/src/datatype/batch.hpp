#pragma once

#include <dash/dart/if/dart_types.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/copy.hpp"

namespace fletch {

/// Aggregates small operations of one kind on one remote region into few transfers.
class Batch {
 public:
  enum class Kind : std::uint8_t { kPut, kGet, kAccumulate };

  struct Key {
    Kind kind = Kind::kPut;
    dart_datatype_t type = DART_TYPE_BYTE;
    dart_operation_t op = DART_OP_REPLACE;
    std::uint64_t region = 0;

    bool operator==(const Key&) const = default;
  };

  /// One transfer: ascending, disjoint remote blocks, and their packed data.
  struct Message {
    std::vector<std::uint64_t> addresses;
    std::vector<std::uint32_t> sizes;
    std::vector<std::byte> data;
  };

  static constexpr std::size_t kMaxOperationBytes = 1024;

  /// The first `add_read` cannot fail, so a batch of gets always has a message.
  explicit Batch(const Key& key) : key_(key) {
    entries_.reserve(1);
    reads_.reserve(1);
  }

  [[nodiscard]] const Key& key() const { return key_; }
  [[nodiscard]] bool is_full() const { return entries_.size() >= kMaxEntries || bytes_ >= kMaxDataBytes; }

  /// Copies the operand of a put or accumulate.
  [[gnu::always_inline]] void add_write(std::uint64_t address, const void* values, std::size_t bytes) {
    FLETCH_ASSERT(key_.kind != Kind::kGet);
    if (operands_.size() < bytes_ + bytes) operands_.resize(2 * (bytes_ + bytes));
    copy_bytes(&operands_[bytes_], values, bytes);
    add_entry(address, bytes, bytes_);
  }

  [[gnu::always_inline]] void add_read(std::uint64_t address, void* destination, std::size_t bytes) {
    FLETCH_ASSERT(key_.kind == Kind::kGet);
    Read& read = reads_.emplace_back();
    read.destination = destination;
    read.size = bytes;
    try {
      add_entry(address, bytes, reads_.size() - 1);
    } catch (...) {
      reads_.pop_back();
      throw;
    }
  }

  /// Calls `add_read` or `add_write`, by the batch's kind.
  [[gnu::always_inline]] void add(std::uint64_t address, void* local, std::size_t bytes) {
    key_.kind == Kind::kGet ? add_read(address, local, bytes) : add_write(address, local, bytes);
  }

  /// Closes the batch. Applying the messages in order is equivalent to applying the operations in the order they were
  /// added. If it throws, the operations are dropped.
  std::vector<Message>& coalesce_operations();
  /// Copies the data that a coalesced batch of gets has received to the destinations.
  void unpack_results() const;

  /// Whether `reset` would keep little memory.
  [[nodiscard]] bool is_small() const { return bytes_ <= kMaxOperationBytes; }
  /// Empties the batch and keeps its buffers.
  void reset(const Key& key);

 private:
  /// Small enough that a batch of words and their addresses is sent without a rendezvous handshake, while the next
  /// batch fills.
  static constexpr std::size_t kMaxEntries = 768;
  static constexpr std::size_t kMaxDataBytes = std::size_t{128} * 1024;

  struct Entry {
    std::uint64_t address;
    std::uint32_t size;
    std::uint32_t operand_index;  // Into operands_ or reads_; increases in program order.
  };

  struct Read {
    void* destination;
    std::uint32_t size;
    std::uint32_t offset;  // In the message's data.
  };

  [[gnu::always_inline]] void add_entry(std::uint64_t address, std::size_t bytes, std::size_t operand_index) {
    FLETCH_ASSERT(bytes <= kMaxOperationBytes);
    Entry& entry = entries_.emplace_back();  // Filled in place: copying a temporary causes a store-forwarding stall.
    entry.address = address;
    entry.size = bytes;
    entry.operand_index = operand_index;
    bytes_ += bytes;
  }

  void sort_by_address();
  void coalesce_overlapping(Entry* first, Entry* last, std::uint64_t end);
  std::byte* append(std::size_t message_index, std::uint64_t address, std::size_t bytes);
  void pack_entry(const Entry& entry, std::byte* message_data);

  Key key_;
  std::size_t bytes_ = 0;
  std::size_t first_message_bytes_ = 0;  // How much of the first message's data is filled.
  std::vector<Entry> entries_;
  std::vector<std::byte> operands_;
  std::vector<Read> reads_;
  std::vector<Message> messages_{1};
};

}  // namespace fletch
