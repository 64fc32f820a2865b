#include <dash/dart/if/dart_io.h>
#include <hdf5.h>

#include <array>
#include <cstdio>

#include "dart-mpi/src/api/companion.hpp"

dart_ret_t dart__io__hdf5__prep_mpio(hid_t plist_id, dart_team_t team) {
  // HDF5 would reject an invalid `plist_id` on one unit only, and leave the others waiting in MPI_Comm_dup.
  const bool valid = H5Iget_type(plist_id) == H5I_GENPROP_LST && H5Pisa_class(plist_id, H5P_FILE_ACCESS) > 0;
  std::array<char, 80> argument_error{};  // Not a std::string: no exception may leave this function.
  std::snprintf(argument_error.data(), argument_error.size(), "plist_id=%lld is not a file access property list",
                static_cast<long long>(plist_id));
  const auto set_driver = [](MPI_Comm comm, void* list) -> const char* {
    return H5Pset_fapl_mpio(*static_cast<hid_t*>(list), comm, MPI_INFO_NULL) < 0 ? "H5Pset_fapl_mpio failed" : nullptr;
  };
  return dartx_private_run_with_comm(__func__, team, valid ? nullptr : argument_error.data(), set_driver, &plist_id);
}
