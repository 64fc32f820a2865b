#include "dart-mpi/src/mpi/library_version.hpp"

#include <gtest/gtest.h>

namespace fletch {
namespace {

using Vendor = LibraryVersion::Vendor;

TEST(LibraryVersion, ParsesMpich) {
  const auto debian = LibraryVersion::parse("MPICH Version:\t4.0.2\nMPICH ABI:\t14:2:2\nMPICH Device:\tch4:ucx\n");
  EXPECT_TRUE(debian.is_mpich_over_ucx);
  EXPECT_TRUE(debian.is_older_than(Vendor::kMpich, 4, 2));
  EXPECT_FALSE(debian.is_older_than(Vendor::kMpich, 4));
  EXPECT_FALSE(debian.is_older_than(Vendor::kOpenMpi, 5));
  const auto recent = LibraryVersion::parse("MPICH Version:      5.0.2\nMPICH Device:       ch4:ofi\n");
  EXPECT_EQ(recent.vendor, Vendor::kMpich);
  EXPECT_FALSE(recent.is_mpich_over_ucx || recent.is_older_than(Vendor::kMpich, 4, 2));
}

TEST(LibraryVersion, ParsesOpenMpi) {
  const auto debian = LibraryVersion::parse("Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4");
  EXPECT_TRUE(debian.is_debian_package && debian.is_older_than(Vendor::kOpenMpi, 5));
  const auto recent = LibraryVersion::parse("Open MPI v5.0.11, package: Open MPI conda@host Distribution");
  EXPECT_EQ(recent.vendor, Vendor::kOpenMpi);
  EXPECT_FALSE(recent.is_debian_package || recent.is_older_than(Vendor::kOpenMpi, 5));
}

TEST(LibraryVersion, TreatsOtherVendorsAsUnknown) {
  for (const char* text :
       {"Intel(R) MPI Library 2021.17 for Linux* OS", "MPI VERSION    : CRAY MPICH version 8.1", ""}) {
    EXPECT_EQ(LibraryVersion::parse(text).vendor, Vendor::kOther);
  }
}

}  // namespace
}  // namespace fletch
