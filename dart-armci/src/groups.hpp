#pragma once

#include <armci.h>

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "dart-armci/src/domains.hpp"
#include "dart-armci/src/team.hpp"

namespace fletch::armci {

/// A team, the communicator exposed as ARMCI_Group::comm, and a subteam per scope. Destruction is collective.
class Group {
 public:
  /// Collective.
  Group(std::shared_ptr<const Team> team, uintptr_t serial, const Domains& domains);
  ~Group();
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  [[nodiscard]] const ARMCI_Group& handle() const { return handle_; }
  [[nodiscard]] const std::shared_ptr<const Team>& team() const { return team_; }

  /// The group's ranks that are in `scope`.
  [[nodiscard]] std::vector<int> get_scope_ranks(int scope) const;
  /// Null if the caller is outside `scope`. The first call for a scope is collective over it.
  const Team* get_scope_team(int scope);

 private:
  std::shared_ptr<const Team> team_;
  const Domains& domains_;
  ARMCI_Group handle_;
  std::map<int, std::shared_ptr<const Team>> scope_teams_;
};

/// The caller's groups. Applications copy handles, so a handle holds a serial number that is never reused.
class GroupTable {
 public:
  GroupTable(std::shared_ptr<const Team> world, const Domains& domains);
  ~GroupTable();

  Group& world() { return *world_; }
  /// Null if the caller is outside the group, or has freed it.
  Group* find(const ARMCI_Group* handle);
  /// Like `find`, but throws instead of returning null.
  Group& at(const ARMCI_Group* handle);

  /// Collective over `team`. If `team` is null, returns the handle of a non-member.
  ARMCI_Group add(std::shared_ptr<const Team> team);
  ARMCI_Group create(const ARMCI_Group* parent, std::span<const int> ranks);
  void free(ARMCI_Group* handle);

  [[nodiscard]] const ARMCI_Group& get_default() const { return default_; }
  void set_default(const ARMCI_Group* handle) { default_ = *require_pointer(handle, "group"); }

 private:
  const Domains& domains_;
  uintptr_t last_serial_ = 0;
  std::map<uintptr_t, Group> groups_;
  ARMCI_Group default_;
  Group* world_;
};

}  // namespace fletch::armci
