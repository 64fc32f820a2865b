#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "dart-mpi/src/bootstrap/job.hpp"

namespace fletch {

/// Zeroed memory that the units of a node share. It has no name, takes pages only when touched, and vanishes with the
/// last process.
class NodeMapping {
 public:
  static constexpr std::size_t kAlignment = std::size_t{1} << 21;

  /// Collective over the job, which fails as a whole. `bytes` is equal within a node.
  /// `on_mapped` may map the file again, before its descriptor is closed.
  NodeMapping(Job& job, std::size_t bytes, const std::function<void(int descriptor, std::byte* data)>& on_mapped = {});

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(void* address) const;
  };

  void map_file(int descriptor);

  std::unique_ptr<void, Unmap> reservation_;
  std::byte* data_ = nullptr;
  std::size_t size_;
};

}  // namespace fletch
