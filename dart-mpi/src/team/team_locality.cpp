#include "dart-mpi/src/team/team_locality.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "dart-base/src/locality/team_tree.hpp"
#include "dart-base/src/os/system_limits.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "dart-mpi/src/bootstrap/layout_exchange.hpp"
#include "dart-mpi/src/team/team.hpp"
#include "dart-mpi/src/transport/node_mapping.hpp"

namespace fletch {

/// One team's cache of locality query results.
class TeamLocality {
 public:
  static TeamLocality& get_or_create(Team& team) {
    if (!team.locality) team.locality = std::make_shared<TeamLocality>();
    return *team.locality;
  }

  static TeamTree& get_tree(Team& team, const JobHardware& hardware, TreeCache* cache) {
    std::unique_ptr<TeamTree>& tree = get_or_create(team).tree;
    if (tree) return *tree;
    // The cache never frees an entry, so it is kept for the teams whose trees are large.
    constexpr int kMaxSizeRatio = 16;
    const bool is_large = team.size() >= team.job().size() / kMaxSizeRatio;
    tree = std::make_unique<TeamTree>(hardware, team.members(), static_cast<dart_team_t>(team.id()),
                                      is_large ? cache : nullptr);
    return *tree;
  }

  [[gnu::noinline]] static dart_unit_locality_t& create_record(Team& team, const JobHardware& hardware,
                                                               TreeCache* cache, int rank) {
    dart_unit_locality_t& record =
        get_tree(team, hardware, cache).get_unit_record(team.order().to_global_id(rank), rank);
    get_or_create(team).records.resize(team.size());
    return *(get_or_create(team).records[rank] = &record);
  }

  std::unique_ptr<TeamTree> tree;
  std::vector<dart_unit_locality_t*> records;  // The tree's records by rank, for queries in loops.
  std::map<dart_locality_scope_t, RankMap> own_domains;
  std::map<dart_locality_scope_t, RankMap> leaders;
};

namespace {

/// A binomial tree from unit 0. The leaders have no communicator, and making one costs more than this.
void broadcast_to_leaders(Job& job, std::span<std::byte> image) {
  if (job.node_map().local_rank(job.me()) != 0) return;
  std::vector<int> leaders;
  for (int unit = 0; unit < job.size(); ++unit) {
    if (job.node_map().local_rank(unit) == 0) leaders.push_back(unit);
  }
  const auto node = static_cast<unsigned>(job.node_map().node_of(job.me()));
  const int bytes = static_cast<int>(image.size());
  MPI_Request request = MPI_REQUEST_NULL;
  if (node > 0) {
    const int source = leaders[node - std::bit_floor(node)];
    check_mpi(MPI_Irecv(image.data(), bytes, MPI_BYTE, source, 0, job.comm(), &request), "MPI_Irecv");
    job.progress_engine().await(request);
  }
  for (std::size_t step = std::bit_ceil(node + 1); node + step < leaders.size(); step *= 2) {
    check_mpi(MPI_Isend(image.data(), bytes, MPI_BYTE, leaders[node + step], 0, job.comm(), &request), "MPI_Isend");
    job.progress_engine().await(request);
  }
}

/// Maps one file for each node, with the layout image followed by the memory of `tree_cache`.
JobHardware share_hardware(Job& job, const NetworkMap& network, std::shared_ptr<TreeCache>& tree_cache) {
  const std::vector<std::byte> gathered = gather_layout_image(job);
  const auto size = static_cast<std::size_t>(job.allreduce_max(std::ssize(gathered)));
  const std::size_t cache_offset = round_up(size, get_page_size());
  const std::size_t cache_bytes = TreeCache::compute_capacity(job.size());
  const auto mapping =
      std::make_shared<NodeMapping>(job, cache_offset + cache_bytes, [&](int descriptor, std::byte* data) {
        tree_cache = std::make_shared<TreeCache>(descriptor, cache_offset, std::span(data + cache_offset, cache_bytes));
      });
  const std::span image(mapping->data(), size);
  std::ranges::copy(gathered, image.begin());
  job.run_collectively_checked([&] { broadcast_to_leaders(job, image); });
  JobHardware hardware(image, mapping, network);
  hardware.max_shmem_mbps = job.settings().max_shmem_mbps;
  return hardware;
}

RankMap find_own_domain(const JobHardware& hardware, const Team& team, dart_locality_scope_t scope) {
  const Job& job = team.job();
  const auto own = hardware.get_domain_key(job.me(), scope);
  std::vector<int> units;
  const auto add_if_in_own_domain = [&](int unit) {
    const int rank = team.order().rank_of(unit);
    if (rank >= 0 && hardware.get_domain_key(unit, scope) == own) units.push_back(rank);
  };
  if (scope >= DART_LOCALITY_SCOPE_NODE) {
    units.reserve(job.node_map().local_peers().size());
    std::ranges::for_each(job.node_map().local_peers(), add_if_in_own_domain);
  } else {
    team.members().for_each(add_if_in_own_domain);
  }
  std::ranges::sort(units);
  for (int& rank : units) rank = team.order().to_global_id(rank);
  return RankMap(units);
}

RankMap find_domain_leaders(const JobHardware& hardware, const Team& team, dart_locality_scope_t scope) {
  std::vector<int> leaders;
  std::set<std::pair<int, int>> seen_domains;
  std::pair previous(-1, -1);
  for (int rank = 0; rank < team.size(); ++rank) {
    const int unit = team.order().to_global_id(rank);
    const auto domain = hardware.get_domain_key(unit, scope);
    if (std::exchange(previous, domain) != domain && seen_domains.insert(domain).second) leaders.push_back(unit);
  }
  return RankMap(leaders);
}

template <typename Find>
const RankMap& get_or_compute(std::map<dart_locality_scope_t, RankMap>& orders, dart_locality_scope_t scope,
                              Find find) {
  RankMap& order = orders[scope];
  if (order.size() == 0) order = find();
  return order;
}

}  // namespace

JobLocality::JobLocality(Job& job, const NetworkMap& network) : hardware_(share_hardware(job, network, tree_cache_)) {
  job.node_map().set_hardware_paths(find_hardware_paths(hardware_.layout, job.node_map().local_peers()));
}

dart_domain_locality_t& JobLocality::get_root(Team& team) {
  const std::scoped_lock guard(lock_);
  return TeamLocality::get_tree(team, hardware_, tree_cache_.get()).root();
}

dart_unit_locality_t& JobLocality::get_unit_record(Team& team, int rank) {
  team.require_rank(rank, "unit");
  const std::scoped_lock guard(lock_);
  if (team.locality && !team.locality->records.empty()) {
    if (dart_unit_locality_t* cached = team.locality->records[rank]) return *cached;
  }
  return TeamLocality::create_record(team, hardware_, tree_cache_.get(), rank);
}

void JobLocality::release_tree(Team& team) {
  const std::scoped_lock guard(lock_);
  if (!team.locality) return;
  team.locality->records = {};
  team.locality->tree.reset();
}

RankMap JobLocality::get_own_domain(Team& team, dart_locality_scope_t scope) {
  const std::scoped_lock guard(lock_);
  return get_or_compute(TeamLocality::get_or_create(team).own_domains, scope,
                        [&] { return find_own_domain(hardware_, team, scope); });
}

RankMap JobLocality::get_domain_leaders(Team& team, dart_locality_scope_t scope) {
  const std::scoped_lock guard(lock_);
  return get_or_compute(TeamLocality::get_or_create(team).leaders, scope,
                        [&] { return find_domain_leaders(hardware_, team, scope); });
}

}  // namespace fletch
