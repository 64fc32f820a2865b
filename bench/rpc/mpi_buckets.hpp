#pragma once

#include <mpi.h>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "bench/support/job.hpp"

namespace fletch::bench {

/// Aggregation by hand: a preallocated buffer for each destination, exchanged with MPI_Alltoallv.
template <typename Item>
class MpiBuckets {
 public:
  /// Each unit appends at most `capacity` items between two exchanges.
  explicit MpiBuckets(std::size_t capacity)
      : sent_(std::make_unique_for_overwrite<Item[]>(capacity * get_unit_count())),
        received_(std::make_unique_for_overwrite<Item[]>(capacity * get_unit_count())) {
    for (int rank = 0; rank < get_unit_count(); ++rank) {
      cursors_.push_back(sent_.get() + rank * capacity);
      send_offsets_.push_back(static_cast<int>(rank * capacity * sizeof(Item)));
    }
    send_counts_ = receive_counts_ = receive_offsets_ = send_offsets_;
  }

  /// Returns the item's slot, where `return_items` stores the answer.
  Item* append(int rank, Item item) {
    *cursors_[rank] = item;
    return cursors_[rank]++;
  }

  /// Collective. Returns the items for this unit.
  std::span<Item> exchange() {
    for (std::size_t rank = 0; rank < cursors_.size(); ++rank) {
      Item* start = sent_.get() + send_offsets_[rank] / sizeof(Item);
      send_counts_[rank] = static_cast<int>((cursors_[rank] - start) * sizeof(Item));
      cursors_[rank] = start;
    }
    MPI_Alltoall(send_counts_.data(), 1, MPI_INT, receive_counts_.data(), 1, MPI_INT, MPI_COMM_WORLD);
    int bytes = 0;
    for (std::size_t rank = 0; rank < cursors_.size(); ++rank) {
      receive_offsets_[rank] = bytes;
      bytes += receive_counts_[rank];
    }
    MPI_Alltoallv(sent_.get(), send_counts_.data(), send_offsets_.data(), MPI_BYTE, received_.get(),
                  receive_counts_.data(), receive_offsets_.data(), MPI_BYTE, MPI_COMM_WORLD);
    return {received_.get(), bytes / sizeof(Item)};
  }

  /// Collective. Sends the items of the last exchange, which the caller has changed, back to their slots.
  void return_items() {
    MPI_Alltoallv(received_.get(), receive_counts_.data(), receive_offsets_.data(), MPI_BYTE, sent_.get(),
                  send_counts_.data(), send_offsets_.data(), MPI_BYTE, MPI_COMM_WORLD);
  }

 private:
  std::unique_ptr<Item[]> sent_;
  std::unique_ptr<Item[]> received_;
  std::vector<Item*> cursors_;
  std::vector<int> send_counts_;  // All four are in bytes.
  std::vector<int> send_offsets_;
  std::vector<int> receive_counts_;
  std::vector<int> receive_offsets_;
};

inline std::size_t sum_with_mpi(std::size_t value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

}  // namespace fletch::bench
