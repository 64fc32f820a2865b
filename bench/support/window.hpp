#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

namespace fletch::bench {

constexpr std::size_t kPageBytes = 4096;
constexpr std::size_t kMiB = std::size_t{1} << 20;

/// MPICH 4.0 with UCX misplaces data in windows whose size is not a multiple of the page size.
constexpr std::size_t pad_to_pages(std::size_t bytes) { return (bytes / kPageBytes + 1) * kPageBytes; }

/// Private memory, page-aligned, zeroed and already touched.
class Buffer {
 public:
  explicit Buffer(std::size_t bytes);
  template <typename T = std::uint64_t>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  std::unique_ptr<void, decltype(&std::free)> memory_;
};

enum class WindowKind {
  kAllocated,  ///< MPI_Win_allocate: the usual kind, and shared memory within a node.
  kCreated,    ///< MPI_Win_create, over the program's own memory.
  kDynamic,
  kShared,  ///< MPI_Win_allocate_shared, for plain loads and stores. One node only.
};

/// A zeroed MPI window in a passive-target epoch. Construction and destruction are collective.
class Window {
 public:
  explicit Window(std::size_t bytes, WindowKind kind = WindowKind::kAllocated, MPI_Comm comm = MPI_COMM_WORLD);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  operator MPI_Win() const { return window_; }
  /// The displacement of the start of `rank`'s part.
  [[nodiscard]] MPI_Aint base(int rank) const { return bases_[rank]; }
  template <typename T = std::uint64_t>
  [[nodiscard]] T* local() const {
    return static_cast<T*>(local_);
  }
  /// `rank`'s part of a shared window.
  [[nodiscard]] std::uint64_t* get_mapped_address(int rank) const;

 private:
  Buffer own_memory_;
  void* local_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::vector<MPI_Aint> bases_;
};

}  // namespace fletch::bench
