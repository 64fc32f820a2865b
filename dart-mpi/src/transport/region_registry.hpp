#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "dart-mpi/src/bootstrap/job.hpp"

namespace fletch {

/// The target side of the dynamic window: the regions of this unit's memory that are attached to it.
class RegionRegistry {
  struct Region;
  using Regions = std::multimap<std::byte*, Region*>;

 public:
  /// Keeps a range attached, and requires progress on this unit meanwhile.
  class Attachment {
   public:
    Attachment(RegionRegistry& region_registry, std::span<std::byte> memory);
    Attachment(const Attachment&) = delete;
    Attachment& operator=(const Attachment&) = delete;
    ~Attachment();

   private:
    RegionRegistry& region_registry_;
    ProgressEngine::ProgressRequirement progress_requirement_;
    std::shared_ptr<Region> region_;
  };

  /// Collective. Attaches the first page of the unit's area and gathers every unit's area address.
  RegionRegistry(Job& job, std::byte* own_area);
  RegionRegistry(const RegionRegistry&) = delete;
  RegionRegistry& operator=(const RegionRegistry&) = delete;

  [[nodiscard]] std::uint64_t get_area_address(int unit) const { return areas_[unit]; }

 private:
  std::shared_ptr<Region> attach(std::span<std::byte> memory);
  [[nodiscard]] std::span<std::byte> merge_with_overlapping_regions(std::span<std::byte> memory) const;
  std::vector<Region*> find_regions_within(std::span<std::byte> memory);
  std::expected<void, MpiError> attach_region(Region& region);
  void detach_region(Region& region);

  Job& job_;
  MPI_Win window_;
  std::vector<std::uint64_t> areas_;
  std::mutex mutex_;
  Regions regions_;  // The attached ones.
  std::shared_ptr<Region> first_page_;
};

}  // namespace fletch
