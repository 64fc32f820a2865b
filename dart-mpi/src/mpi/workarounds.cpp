#include "dart-mpi/src/mpi/workarounds.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "dart-mpi/src/mpi/open_mpi.hpp"

namespace fletch {
namespace {

using Vendor = LibraryVersion::Vendor;

constinit MpiWorkarounds agreed_workarounds;

struct WorkaroundFlag {
  const char* name;
  bool MpiWorkarounds::* member;
  bool safe_value = true;  // The job's value if units differ.
};

constexpr auto kWorkaroundFlags = std::to_array<WorkaroundFlag>({
    {"finalize_can_hang", &MpiWorkarounds::finalize_can_hang},
    {"loses_wildcard_receives", &MpiWorkarounds::loses_wildcard_receives},
    {"has_saturating_sums", &MpiWorkarounds::has_saturating_sums},
    {"orders_all_accumulates", &MpiWorkarounds::orders_all_accumulates, false},
    {"has_broken_derived_types", &MpiWorkarounds::has_broken_derived_types},
    {"blocks_on_initiation", &MpiWorkarounds::blocks_on_initiation},
    {"defers_small_operations", &MpiWorkarounds::defers_small_operations},
    {"reorders_atomics", &MpiWorkarounds::reorders_atomics},
    {"has_broken_integer_atomics", &MpiWorkarounds::has_broken_integer_atomics},
    {"has_fragile_region_lookup", &MpiWorkarounds::has_fragile_region_lookup},
    {"needs_disjoint_regions", &MpiWorkarounds::needs_disjoint_regions},
});

std::string get_library_version_text() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  return version.data();
}

bool compares_unsigned_as_signed() {
  const unsigned largest = ~0U;
  unsigned maximum = 0;
  MPI_Reduce_local(&largest, &maximum, 1, MPI_UNSIGNED, MPI_MAX);
  return maximum != largest;
}

/// The result depends on the processor, so it can differ between nodes.
bool saturates_narrow_sums() {
  const std::array<unsigned char, 128> terms{200};
  std::array<unsigned char, 128> sums{57};
  MPI_Reduce_local(terms.data(), sums.data(), sums.size(), MPI_UNSIGNED_CHAR, MPI_SUM);
  return sums[0] != 1;
}

void disable_control_variable(const char* name) {
  int unused = 0;
  if (MPI_T_init_thread(MPI_THREAD_MULTIPLE, &unused) != MPI_SUCCESS) return;
  int index = 0;
  MPI_T_cvar_handle variable = MPI_T_CVAR_HANDLE_NULL;
  if (MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS &&
      MPI_T_cvar_handle_alloc(index, nullptr, &variable, &unused) == MPI_SUCCESS) {
    const int off = 0;
    MPI_T_cvar_write(variable, &off);
    MPI_T_cvar_handle_free(&variable);
  }
  MPI_T_finalize();
}

void detect_osc_workarounds(const std::string& component, MpiWorkarounds& workarounds) {
  workarounds.has_broken_derived_types = workarounds.blocks_on_initiation = true;
  if (component == "pt2pt") {
    workarounds.defers_small_operations = workarounds.reorders_atomics = true;
  } else if (component == "rdma") {
    workarounds.has_broken_integer_atomics = workarounds.has_fragile_region_lookup = true;
    workarounds.max_regions = get_osc_rdma_max_attach();
  } else if (component == "ucx") {
    workarounds.has_fragile_region_lookup = workarounds.needs_disjoint_regions = true;
    workarounds.max_regions = 48;  // OMPI_OSC_UCX_ATTACH_MAX
  }
}

MpiWorkarounds detect_local_workarounds(MPI_Win window) {
  // MPICH 4.0 reduces through Yaksa, in atomics too. Its own loops are right.
  if (compares_unsigned_as_signed()) disable_control_variable("MPIR_CVAR_ENABLE_YAKSA_REDUCTION");
  MpiWorkarounds workarounds;
  workarounds.has_saturating_sums = saturates_narrow_sums();
  if (const LibraryVersion library = get_library_version(); library.is_mpich_over_ucx) {
    workarounds.finalize_can_hang = library.is_older_than(Vendor::kMpich, 4, 2);
    workarounds.loses_wildcard_receives = !library.is_older_than(Vendor::kMpich, 4, 2);
    // It sends every accumulate as a message, and runs their handlers in order.
    workarounds.orders_all_accumulates = library.is_older_than(Vendor::kMpich, 5);
  }
  if (const std::string component = get_osc_component(window); !component.empty()) {
    detect_osc_workarounds(component, workarounds);
  }
  return workarounds;
}

}  // namespace

LibraryVersion get_library_version() { return LibraryVersion::parse(get_library_version_text()); }

const MpiWorkarounds& get_mpi_workarounds() { return agreed_workarounds; }

void set_mpi_workarounds(const MpiWorkarounds& workarounds) { agreed_workarounds = workarounds; }

std::string get_mpi_library_name() {
  std::string version = get_library_version_text();
  version.resize(std::min(version.size(), version.find_first_of("\n,")));
  std::ranges::replace(version, '\t', ' ');
  return version;
}

std::string format_mpi_workarounds() {
  std::string names;
  for (const WorkaroundFlag& flag : kWorkaroundFlags) {
    if (agreed_workarounds.*flag.member) names.append(names.empty() ? "" : ", ").append(flag.name);
  }
  return names.empty() ? "none" : names;
}

void agree_on_mpi_workarounds(MPI_Comm comm, MPI_Win window) {
  const MpiWorkarounds local = detect_local_workarounds(window);
  // A flag is 0 if it has its safe value. The last element is the region limit.
  std::array<std::int64_t, kWorkaroundFlags.size() + 1> minima{};
  std::ranges::transform(kWorkaroundFlags, minima.begin(),
                         [&](const WorkaroundFlag& flag) { return local.*flag.member == flag.safe_value ? 0 : 1; });
  minima.back() = static_cast<std::int64_t>(std::min<std::size_t>(local.max_regions, INT64_MAX));
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, minima.data(), minima.size(), MPI_INT64_T, MPI_MIN, comm), "MPI_Allreduce");
  for (std::size_t index = 0; index < kWorkaroundFlags.size(); ++index) {
    agreed_workarounds.*kWorkaroundFlags[index].member = (minima[index] == 0) == kWorkaroundFlags[index].safe_value;
  }
  agreed_workarounds.max_regions = minima.back() == INT64_MAX ? SIZE_MAX : minima.back();
}

}  // namespace fletch
