#include "dart-mpi/src/transport/static_window.hpp"

namespace fletch {

std::expected<void, MpiError> StaticWindow::open(MPI_Comm comm, std::span<std::byte> memory) {
  MPI_Win created = MPI_WIN_NULL;
  int code = MPI_Win_create(memory.data(), static_cast<MPI_Aint>(memory.size()), 1, MPI_INFO_NULL, comm, &created);
  if (code == MPI_SUCCESS) {
    handle_ = Win(created);
    MPI_Win_set_errhandler(created, MPI_ERRORS_RETURN);
    code = MPI_Win_lock_all(MPI_MODE_NOCHECK, created);
  }
  if (code != MPI_SUCCESS) return std::unexpected(MpiError{code});
  return {};
}

StaticWindow::~StaticWindow() {
  if (handle_) MPI_Win_unlock_all(handle_.get());
}

}  // namespace fletch
