#pragma once

#include <mpi.h>

#include <memory>

#include "bench/support/harness.hpp"

/// MPI communicator creation, as the reference for team creation.
namespace fletch::bench {

struct OwnedGroup {
  OwnedGroup() = default;
  OwnedGroup(const OwnedGroup&) = delete;
  OwnedGroup& operator=(const OwnedGroup&) = delete;
  ~OwnedGroup() { MPI_Group_free(&handle); }

  MPI_Group handle = MPI_GROUP_NULL;
};

/// Returns the group of every `stride`-th rank from `first` to `last`, inclusive.
inline std::shared_ptr<MPI_Group> make_group(int first, int last, int stride = 1) {
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  const auto owner = std::make_shared<OwnedGroup>();
  std::shared_ptr<MPI_Group> group(owner, &owner->handle);
  int range[1][3] = {{first, last, stride}};
  MPI_Group_range_incl(world, 1, range, group.get());
  MPI_Group_free(&world);
  return group;
}

/// MPI_Comm_create + MPI_Comm_free for `make_group(first, last, stride)`. Creating the group is not timed.
inline Variant make_comm_create_variant(double target = 0, int first = 0, int last = get_unit_count() - 1,
                                        int stride = 1) {
  auto create = [group = make_group(first, last, stride)](std::size_t) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_create(MPI_COMM_WORLD, *group, &comm);
    MPI_Comm_free(&comm);
  };
  return {.name = "MPI_Comm_create + free", .run = repeat(create), .target = target};
}

inline Variant make_comm_split_variant(double target, int color, int key) {
  auto split = [color, key](std::size_t) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, color, key, &comm);
    MPI_Comm_free(&comm);
  };
  return {.name = "MPI_Comm_split + free", .run = repeat(split), .target = target};
}

}  // namespace fletch::bench
