#include "dart-armci/src/team.hpp"

#include <algorithm>
#include <exception>

namespace fletch::armci {
namespace {

struct GroupDeleter {
  void operator()(dart_group_t group) const { dart_group_destroy(&group); }
};

dart_global_unit_t get_global_unit(dart_team_t team, int rank) {
  dart_global_unit_t unit;
  check_result(dart_team_unit_l2g(team, rank, &unit));
  return unit;
}

/// Translates `rank` in team `from` to a rank in team `to`; -1 if the unit is not a member of `to`.
int translate_rank(dart_team_t from, int rank, dart_team_t to) {
  if (from == to) return rank;
  dart_team_unit_t translated;
  check_result(dart_team_unit_g2l(to, get_global_unit(from, rank), &translated));
  return translated.id;
}

}  // namespace

bool can_communicate() { return std::uncaught_exceptions() == 0 && dart_initialized(); }

Team::Team(dart_team_t id, dart_team_t world) : id_(id), world_(world) {
  dart_team_unit_t rank;
  size_t size = 0;
  check_result(dart_team_myid(id_, &rank));
  check_result(dart_team_size(id_, &size));
  rank_ = rank.id;
  size_ = static_cast<int>(size);
}

Team::~Team() {
  if (can_communicate()) dart_team_destroy(&id_);
}

std::shared_ptr<Team> Team::create_subteam(std::span<const int> ranks) const {
  dart_group_t created = DART_GROUP_NULL;
  check_result(dart_group_create(&created));
  const std::unique_ptr<dart_group_struct, GroupDeleter> group(created);
  std::vector<dart_unit_t> units;
  for (const int rank : ranks) {
    units.push_back(get_global_unit(id_, rank).id);
    check_result(dart_group_addmember(group.get(), units.back()));
  }

  dart_team_t id = DART_TEAM_NULL;
  check_result(dartx_team_create_from_group(group.get(), 0, &id));
  auto sorted_team = std::make_shared<Team>(id, world_);
  if (std::ranges::is_sorted(units)) return sorted_team;
  return sorted_team->split(0, static_cast<int>(std::ranges::find(ranks, rank_) - ranks.begin()));
}

std::shared_ptr<Team> Team::clone() const {
  dart_team_t id = DART_TEAM_NULL;
  check_result(dart_team_clone(id_, &id));
  return std::make_shared<Team>(id, world_);
}

std::shared_ptr<Team> Team::split(int color, int key) const {
  dart_team_t id = DART_TEAM_NULL;
  check_result(dartx_team_split(id_, color < 0 ? DARTX_COLOR_NONE : color, key, &id));
  return id == DART_TEAM_NULL ? nullptr : std::make_shared<Team>(id, world_);
}

int Team::to_world_rank(int rank) const {
  require_rank(rank, "rank");
  return translate_rank(id_, rank, world_);
}

int Team::to_team_rank(int proc, const char* name) const {
  size_t world_size = 0;
  check_result(dart_team_size(world_, &world_size));
  const int rank = static_cast<size_t>(proc) < world_size ? translate_rank(world_, proc, id_) : -1;
  if (rank < 0) fail("{}={} is not one of the {} participating processes", name, proc, size_);
  return rank;
}

Segment::Segment(std::shared_ptr<const Team> team, size_t bytes) : team_(std::move(team)) {
  check_result(dart_team_memalloc_aligned(team_->id(), bytes, DART_TYPE_BYTE, &start_));
}

Segment::~Segment() {
  if (can_communicate()) dart_team_memfree(start_);
}

dart_gptr_t Segment::at(int rank, size_t offset) const {
  dart_gptr_t gptr = start_;
  dart_gptr_setunit(&gptr, rank);
  gptr.addr_or_offs.offset = offset;
  return gptr;
}

void* Segment::get_mapped_address(int rank) const {
  void* address = nullptr;
  check_result(dartx_gptr_direct(at(rank), &address, nullptr));
  return address;
}

}  // namespace fletch::armci
