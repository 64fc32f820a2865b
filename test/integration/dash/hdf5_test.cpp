#include <dash/dart/if/dart_io.h>
#include <hdf5.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <string_view>

#include "test/support/fixtures.hpp"

namespace fletch::test {
namespace {

/// Each member of `team` writes its global id at its rank.
void write_ids(const std::string& path, dart_team_t team) {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  EXPECT_OK(dart__io__hdf5__prep_mpio(access, team));
  const hid_t file = H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access);
  const hsize_t size = get_team_size(team);
  const hsize_t position = get_team_rank(team);
  const hsize_t one = 1;
  const hid_t file_space = H5Screate_simple(1, &size, nullptr);
  const hid_t memory_space = H5Screate_simple(1, &one, nullptr);
  const hid_t ids = H5Dcreate2(file, "ids", H5T_NATIVE_INT, file_space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  const int id = my_rank();
  H5Sselect_elements(file_space, H5S_SELECT_SET, 1, &position);
  EXPECT_GE(H5Dwrite(ids, H5T_NATIVE_INT, memory_space, file_space, H5P_DEFAULT, &id), 0);
  for (const hid_t object : {ids, memory_space, file_space, file, access}) {
    EXPECT_GE(H5Idec_ref(object), 0);
  }
}

std::vector<int> read_ids(const std::string& path, int count) {
  std::vector<int> values(count, -1);
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  const hid_t ids = H5Dopen2(file, "ids", H5P_DEFAULT);
  EXPECT_GE(H5Dread(ids, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), 0);
  H5Dclose(ids);
  H5Fclose(file);
  return values;
}

bool last_error_contains(const std::string& text) { return std::string_view(dartx_last_error()).contains(text); }

TEST(Hdf5, EachTeamWritesItsOwnFile) {
  const std::vector<int> members = select_ranks([](int rank) { return rank % 2 == my_rank() % 2; });
  const Team half(DART_TEAM_ALL, members);
  const std::string path =
      ::testing::TempDir() + "fletch-" + std::to_string(allgather_world(getpid())[members[0]]) + ".h5";
  write_ids(path, half);
  run_barrier(half);
  if (get_team_rank(half) == 0) {
    EXPECT_EQ(read_ids(path, get_team_size(half)), members);
    std::remove(path.c_str());
  }
}

TEST(Hdf5, RejectsAnInvalidTeamOrPropertyList) {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
  EXPECT_INVAL(dart__io__hdf5__prep_mpio(access, DART_TEAM_NULL));
  EXPECT_TRUE(last_error_contains("dart__io__hdf5__prep_mpio on unit"));
  EXPECT_INVAL(dart__io__hdf5__prep_mpio(my_rank() == 0 ? transfer : access, DART_TEAM_ALL));
  EXPECT_TRUE(last_error_contains("dart__io__hdf5__prep_mpio on unit"));
  EXPECT_TRUE(last_error_contains(my_rank() == 0 ? std::to_string(transfer) + " is not a file access" : "unit 0"));
  EXPECT_INVAL(dart__io__hdf5__prep_mpio(my_rank() == 0 ? H5I_INVALID_HID : access, DART_TEAM_ALL));
  EXPECT_NE(H5Pget_driver(access), H5FD_MPIO);
  H5Pclose(transfer);
  H5Pclose(access);
}

}  // namespace
}  // namespace fletch::test
