#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

namespace fletch {

/// The MPI in this process, which may differ from the one at build time: several share an ABI.
struct LibraryVersion {
  enum class Vendor : std::uint8_t { kOther, kMpich, kOpenMpi };

  Vendor vendor = Vendor::kOther;
  int major_version = 0;
  int minor_version = 0;
  bool is_mpich_over_ucx = false;
  bool is_debian_package = false;

  /// `text` is from MPI_Get_library_version.
  static LibraryVersion parse(const std::string& text) {
    LibraryVersion version{.is_mpich_over_ucx = text.contains("ch4:ucx"),
                           .is_debian_package = text.contains("Debian OpenMPI")};
    // NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion, cert-err34-c): version numbers do not overflow.
    if (std::sscanf(text.c_str(), "Open MPI v%d.%d", &version.major_version, &version.minor_version) == 2) {
      version.vendor = Vendor::kOpenMpi;
    } else if (std::sscanf(text.c_str(), "MPICH Version: %d.%d", &version.major_version, &version.minor_version) == 2) {
      version.vendor = Vendor::kMpich;
    }
    // NOLINTEND(bugprone-unchecked-string-to-number-conversion, cert-err34-c)
    return version;
  }

  [[nodiscard]] bool is_older_than(Vendor expected_vendor, int major, int minor = 0) const {
    return vendor == expected_vendor && (major_version < major || (major_version == major && minor_version < minor));
  }
};

}  // namespace fletch
