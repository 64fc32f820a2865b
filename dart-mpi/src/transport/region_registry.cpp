#include "dart-mpi/src/transport/region_registry.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

#include "dart-base/src/os/system_limits.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-mpi/src/mpi/workarounds.hpp"

namespace fletch {
namespace {

std::span<std::byte> align_outward(std::span<std::byte> memory, std::size_t alignment) {
  const std::size_t before = reinterpret_cast<std::uintptr_t>(memory.data()) % alignment;
  return {memory.data() - before, round_up(before + memory.size(), alignment)};
}

bool covers(std::span<std::byte> outer, std::span<std::byte> inner) {
  return outer.data() <= inner.data() && inner.data() + inner.size() <= outer.data() + outer.size();
}

}  // namespace

/// Memory that is attached to the window, on its own or as part of a larger region. Dropped under the mutex.
struct RegionRegistry::Region : std::enable_shared_from_this<Region> {
  Region(RegionRegistry& owner, std::span<std::byte> range) : region_registry(owner), memory(range) {}
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() { region_registry.detach_region(*this); }

  RegionRegistry& region_registry;
  std::span<std::byte> memory;
  std::optional<Regions::iterator> entry;
  std::shared_ptr<Region> successor;
};

RegionRegistry::Attachment::Attachment(RegionRegistry& region_registry, std::span<std::byte> memory)
    : region_registry_(region_registry),
      progress_requirement_(region_registry.job_.progress_engine()),
      region_(region_registry.attach(memory)) {}

RegionRegistry::Attachment::~Attachment() {
  const std::scoped_lock guard(region_registry_.mutex_);
  region_.reset();
}

RegionRegistry::RegionRegistry(Job& job, std::byte* own_area)
    : job_(job),
      window_(job.mpi_resources().window.get()),
      areas_(job.allgather(reinterpret_cast<std::uint64_t>(own_area), job.comm())) {
  job.run_collectively_checked([&] {
    if (window_ != MPI_WIN_NULL) first_page_ = attach({own_area, get_page_size()});
  });
}

std::shared_ptr<RegionRegistry::Region> RegionRegistry::attach(std::span<std::byte> memory) {
  if (memory.empty() || job_.size() == 1) return nullptr;
  if (window_ == MPI_WIN_NULL) fail(DART_ERR_OTHER, "{}", job_.mpi_resources().window_error);
  const MpiWorkarounds& workarounds = get_mpi_workarounds();
  // `osc ucx` takes a region of one byte to contain the next address too.
  if (workarounds.has_fragile_region_lookup) {
    memory = align_outward(memory, workarounds.needs_disjoint_regions ? 2 : get_page_size());
  }

  const std::scoped_lock guard(mutex_);
  // MPI forbids attaching memory twice, but programs register the same memory with several teams.
  if (auto before = regions_.upper_bound(memory.data()); before != regions_.begin()) {
    if (Region& known = *(--before)->second; covers(known.memory, memory)) return known.shared_from_this();
  }
  if (workarounds.needs_disjoint_regions) memory = merge_with_overlapping_regions(memory);
  // The new region replaces these. An operation that fails in between is retried.
  const std::vector<Region*> nested =
      workarounds.has_fragile_region_lookup ? find_regions_within(memory) : std::vector<Region*>();
  if (regions_.size() - nested.size() >= workarounds.max_regions) {
    fail(DART_ERR_OTHER, "Open MPI attaches only {} regions to a window; {}", workarounds.max_regions,
         workarounds.needs_disjoint_regions ? "register fewer, larger ranges, or use --mca osc ^ucx"
                                            : "raise --mca osc_rdma_max_attach");
  }
  auto region = std::make_shared<Region>(*this, memory);
  for (Region* inner : nested) detach_region(*inner);
  if (const auto attached = attach_region(*region); !attached) {
    for (Region* inner : nested) std::ignore = attach_region(*inner);
    fail_with_mpi_error(attached.error().code, "MPI_Win_attach");
  }
  for (Region* inner : nested) inner->successor = region;
  return region;
}

std::span<std::byte> RegionRegistry::merge_with_overlapping_regions(std::span<std::byte> memory) const {
  std::byte* begin = memory.data();
  std::byte* end = begin + memory.size();
  for (const auto& [region_begin, region] : regions_) {
    std::byte* region_end = region_begin + region->memory.size();
    if (region_end <= begin || region_begin >= end) continue;
    begin = std::min(begin, region_begin);
    end = std::max(end, region_end);
  }
  return {begin, end};
}

std::vector<RegionRegistry::Region*> RegionRegistry::find_regions_within(std::span<std::byte> memory) {
  std::vector<Region*> within;
  for (auto next = regions_.lower_bound(memory.data()); next != regions_.end() && covers(memory, next->second->memory);
       ++next) {
    within.push_back(next->second);
  }
  return within;
}

std::expected<void, MpiError> RegionRegistry::attach_region(Region& region) {
  const int code = MPI_Win_attach(window_, region.memory.data(), static_cast<MPI_Aint>(region.memory.size()));
  if (code != MPI_SUCCESS) return std::unexpected(MpiError{code});
  region.entry = regions_.emplace(region.memory.data(), &region);
  return {};
}

void RegionRegistry::detach_region(Region& region) {
  if (!region.entry) return;
  MPI_Win_detach(window_, region.memory.data());
  regions_.erase(*region.entry);
  region.entry.reset();
}

}  // namespace fletch
