#include <algorithm>
#include <memory>
#include <vector>

#include <utility>
#include "dart-mpi/src/api/boundary.hpp"

using namespace fletch;

namespace {

UnitSet& get_group_units(dart_group_t group, const char* name = "group") {
  get_runtime();
  return dereference_checked(group, name).units;
}

template <typename Make>
dart_ret_t make_group(const char* name, dart_group_t* out, const char* out_name, Make make) {
  const dart_ret_t code = translate_exceptions(name, [&] {
    get_runtime();
    dart_group_t& result = dereference_checked(out, out_name);
    result = new dart_group_struct{make()};
  });
  if (code != DART_OK) set_if_not_null(out, DART_GROUP_NULL);
  return code;
}

}  // namespace

extern "C" {

dart_ret_t dart_group_create(dart_group_t* group) {
  return make_group(__func__, group, "group", [] { return UnitSet(); });
}

dart_ret_t dart_group_destroy(dart_group_t* group) {
  if (group != nullptr) delete std::exchange(*group, DART_GROUP_NULL);
  return DART_OK;
}

dart_ret_t dart_group_clone(dart_group_t group, dart_group_t* out) {
  return make_group(__func__, out, "out", [&] { return get_group_units(group); });
}

dart_ret_t dart_group_union(dart_group_t a, dart_group_t b, dart_group_t* out) {
  return make_group(__func__, out, "out",
                    [&] { return UnitSet::unite(get_group_units(a, "a"), get_group_units(b, "b")); });
}

dart_ret_t dart_group_intersect(dart_group_t a, dart_group_t b, dart_group_t* out) {
  return make_group(__func__, out, "out",
                    [&] { return UnitSet::intersect(get_group_units(a, "a"), get_group_units(b, "b")); });
}

dart_ret_t dart_team_get_group(dart_team_t team, dart_group_t* group) {
  return make_group(__func__, group, "group", [&] { return get_runtime().teams.at(team).members(); });
}

dart_ret_t dart_group_addmember(dart_group_t group, dart_global_unit_t unit) {
  return translate_exceptions(__func__, [&] {
    get_runtime().job.require_unit(unit.id);
    get_group_units(group).insert(unit.id);
  });
}

dart_ret_t dart_group_delmember(dart_group_t group, dart_global_unit_t unit) {
  return translate_exceptions(__func__, [&] { get_group_units(group).erase(unit.id); });
}

dart_ret_t dart_group_ismember(dart_group_t group, dart_global_unit_t unit, int32_t* is_member) {
  return translate_exceptions(__func__, [&] {
    dereference_checked(is_member, "is_member") = get_group_units(group).contains(unit.id) ? 1 : 0;
  });
}

dart_ret_t dart_group_size(dart_group_t group, size_t* size) {
  return translate_exceptions(__func__, [&] { dereference_checked(size, "size") = get_group_units(group).size(); });
}

dart_ret_t dart_group_getmembers(dart_group_t group, dart_global_unit_t* members) {
  return translate_exceptions(__func__, [&] {
    const UnitSet& units = get_group_units(group);
    if (!units.empty()) require_pointer(members, "members");
    units.for_each([&](int unit) { *members++ = unit; });
  });
}

dart_ret_t dart_group_split(dart_group_t group, size_t n, size_t* nout, dart_group_t* gout) {
  return translate_exceptions(__func__, [&] {
    const UnitSet& units = get_group_units(group);
    if (n == 0 || n > INT32_MAX) fail(DART_ERR_INVAL, "n={} is out of range [1, {}]", n, INT32_MAX);
    require_pointer(nout, "nout");
    require_pointer(gout, "gout");
    const size_t size = units.size();
    const size_t chunk = divide_up(size, n);
    std::vector<std::unique_ptr<dart_group_struct>> groups(n);
    for (size_t part = 0; part < n; ++part) {
      const size_t first = std::min(size, part * chunk);
      groups[part] = std::make_unique<dart_group_struct>();
      groups[part]->units = units.slice(static_cast<int>(first), 1, static_cast<int>(std::min(chunk, size - first)));
    }
    std::ranges::transform(groups, gout, [](auto& part) { return part.release(); });
    *nout = size == 0 ? 0 : divide_up(size, chunk);
  });
}
}
