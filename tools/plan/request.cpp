#include "tools/plan/request.hpp"

#include <format>

#include "dart-base/src/topology/host_list.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"
#include "tools/cli/output.hpp"
#include "tools/fabric_formats/host_list_writer.hpp"

namespace fletch::tool {
namespace {

void mark_hosts(const fabric::Fabric& fabric, const char* option, const std::vector<std::string>& lists, bool value,
                std::vector<bool>& marks) {
  std::string joined_list;
  for (const std::string& list : lists) joined_list += (joined_list.empty() ? "" : ",") + list;
  std::vector<std::string> names;
  try {
    names = expand_host_list(joined_list);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", option, error.what());
  }
  std::vector<std::string> unknown;
  for (std::string& name : names) {
    if (const auto host = fabric.find_host(name)) {
      marks[*host] = value;
    } else {
      unknown.push_back(std::move(name));
    }
  }
  if (!unknown.empty()) {
    print_warning(std::format("{} names {} not found in the fabric: {}", option,
                              format_count(std::ssize(unknown), "host"), text::quote(compress_host_list(unknown))));
  }
}

}  // namespace

std::vector<int> find_available_hosts(const fabric::Fabric& fabric, const PlanRequest& request) {
  std::vector<bool> marks(fabric.hosts.size(), request.available.empty());
  mark_hosts(fabric, "--available", request.available, true, marks);
  mark_hosts(fabric, "--exclude", request.excluded, false, marks);
  std::vector<int> hosts;
  for (int host = 0; host < std::ssize(marks); ++host) {
    if (marks[host]) hosts.push_back(host);
  }
  return hosts;
}

fabric::Plan make_plan(const fabric::Fabric& fabric, const fabric::SwitchTree& tree, std::span<const int> available,
                       const std::string& count) {
  const fabric::Planner planner(fabric, tree, available);
  const int capacity = planner.capacity();
  const auto requested_count = text::to_number<int>(text::trim(count));
  if (requested_count && *requested_count >= 1 && *requested_count <= capacity)
    return planner.make_plan(*requested_count);
  std::string availability = format_count(std::ssize(available), "host is", "hosts are") + " available";
  if (capacity < std::ssize(available))
    availability += std::format(", and at most {} of them can be connected", capacity);
  const std::string hint = capacity > 0 ? std::format("; expected an integer from 1 to {}", capacity) : "";
  fail(DART_ERR_INVAL, "cannot plan {} hosts: {}{}", text::quote(count), availability, hint);
}

}  // namespace fletch::tool
