#include "dart-mpi/src/mpi/open_mpi.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <fstream>
#include <string_view>
#include <system_error>

#include "dart-mpi/src/mpi/workarounds.hpp"

namespace fletch {
namespace {

bool is_in_user_parameter_file(std::string_view name) {
  const char* home = std::getenv("HOME");
  if (home == nullptr) return false;
  std::ifstream file(std::format("{}/.openmpi/mca-params.conf", home));
  for (std::string line; std::getline(file >> std::ws, line);) {
    if (line.substr(0, line.find_first_of(" \t=")) == name) return true;
  }
  return false;
}

/// `mpirun --mca` sets the same variables.
void set_default_parameter(const char* name, const char* value) {
  if (!is_in_user_parameter_file(name)) setenv(std::format("OMPI_MCA_{}", name).c_str(), value, 0);
}

std::size_t get_integer_variable(const char* variable, std::size_t fallback) {
  const char* value = std::getenv(variable);
  return value == nullptr ? fallback : std::strtoul(value, nullptr, 0);
}

}  // namespace

void set_open_mpi_defaults() {
  const LibraryVersion library = get_library_version();
  if (library.vendor != LibraryVersion::Vendor::kOpenMpi) return;
  // Debian's parameter file says "^ucx,pt2pt", and only pt2pt works over TCP.
  if (library.is_debian_package && library.major_version < 5) set_default_parameter("osc", "^ucx");
  set_default_parameter("osc_rdma_max_attach", "1024");
}

bool is_open_mpi_job_over_tcp() {
  std::error_code error;
  return get_integer_variable("OMPI_COMM_WORLD_LOCAL_SIZE", 1) < get_integer_variable("OMPI_COMM_WORLD_SIZE", 1) &&
         std::filesystem::directory_iterator("/sys/class/infiniband", error) == std::filesystem::directory_iterator();
}

// Asking through MPI_T would take 0.2 s.
std::size_t get_osc_rdma_max_attach() { return get_integer_variable("OMPI_MCA_osc_rdma_max_attach", 64); }

// MPI_T refuses to write it, so this uses the parameter interface of libopen-pal.
unsigned* find_osc_ucx_priority() {
  const auto find_index =
      reinterpret_cast<int (*)(const char*, int*)>(dlsym(RTLD_DEFAULT, "mca_base_var_find_by_name"));
  const auto get_storage =
      reinterpret_cast<int (*)(int, const void*, void*, const char**)>(dlsym(RTLD_DEFAULT, "mca_base_var_get_value"));
  int index = 0;
  unsigned* priority = nullptr;
  if (find_index != nullptr && get_storage != nullptr && find_index("osc_ucx_priority", &index) == 0) {
    get_storage(index, static_cast<const void*>(&priority), nullptr, nullptr);
  }
  return priority;
}

std::string get_osc_component(MPI_Win window) {
  if (window == MPI_WIN_NULL || get_library_version().vendor != LibraryVersion::Vendor::kOpenMpi) return {};
  // A window is named after its component, as in "ucx window 3".
  std::array<char, MPI_MAX_OBJECT_NAME> text{};
  int length = 0;
  MPI_Win_get_name(window, text.data(), &length);
  const std::string_view name(text.data());
  return std::string(name.substr(0, name.find(' ')));
}

}  // namespace fletch
