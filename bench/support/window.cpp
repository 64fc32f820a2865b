#include "bench/support/window.hpp"

#include <cstring>
#include <format>

#include "bench/support/job.hpp"

namespace fletch::bench {
namespace {

bool is_mpi_memory(WindowKind kind) { return kind == WindowKind::kAllocated || kind == WindowKind::kShared; }

}  // namespace

Buffer::Buffer(std::size_t bytes) : memory_(std::aligned_alloc(kPageBytes, pad_to_pages(bytes)), &std::free) {
  if (memory_ == nullptr) {
    abort_job(std::format("aligned_alloc failed for a buffer of {} bytes", bytes).c_str());
  }
  std::memset(memory_.get(), 0, pad_to_pages(bytes));
}

Window::Window(std::size_t bytes, WindowKind kind, MPI_Comm comm)
    : own_memory_(is_mpi_memory(kind) ? 0 : bytes), local_(own_memory_.data()) {
  const auto size = static_cast<MPI_Aint>(pad_to_pages(bytes));
  int units = 0;
  MPI_Comm_size(comm, &units);
  bases_.resize(units);
  switch (kind) {
    case WindowKind::kAllocated:
      MPI_Win_allocate(size, 1, MPI_INFO_NULL, comm, &local_, &window_);
      break;
    case WindowKind::kShared:
      MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, comm, &local_, &window_);
      break;
    case WindowKind::kCreated:
      MPI_Win_create(local_, size, 1, MPI_INFO_NULL, comm, &window_);
      break;
    case WindowKind::kDynamic:
      MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window_);
      MPI_Win_attach(window_, local_, size);
      MPI_Aint address = 0;
      MPI_Get_address(local_, &address);
      MPI_Allgather(&address, 1, MPI_AINT, bases_.data(), 1, MPI_AINT, comm);
  }
  std::memset(local_, 0, size);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
  MPI_Barrier(comm);
}

Window::~Window() {
  MPI_Win_unlock_all(window_);
  MPI_Win_free(&window_);
}

std::uint64_t* Window::get_mapped_address(int rank) const {
  MPI_Aint size = 0;
  int displacement_unit = 0;
  void* address = nullptr;
  MPI_Win_shared_query(window_, rank, &size, &displacement_unit, &address);
  return static_cast<std::uint64_t*>(address);
}

}  // namespace fletch::bench
