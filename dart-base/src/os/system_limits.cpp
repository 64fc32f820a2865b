#include "dart-base/src/os/system_limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {
namespace {

std::size_t find_min_ancestor_limit(const std::string& mount, std::string group, const char* file) {
  std::size_t limit = SIZE_MAX;
  while (true) {
    limit = std::min(limit, read_first_number(mount + group + file, SIZE_MAX));
    const std::size_t slash = group.rfind('/');
    if (slash == std::string::npos) return limit;
    group.resize(slash);
  }
}

std::size_t get_soft_limit(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

}  // namespace

std::size_t get_page_size() {
  static const auto size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return size;
}

std::size_t read_first_number(const std::string& path, std::size_t fallback) {
  std::size_t number = 0;
  return std::ifstream(path) >> number ? number : fallback;
}

std::size_t read_kib_fields(const std::string& path, std::initializer_list<std::string_view> names) {
  std::size_t bytes = 0;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos) continue;
    const std::size_t start = line.rfind(' ', colon) + 1;  // A NUMA node's lines start with "Node N ".
    if (std::ranges::contains(names, std::string_view(line).substr(start, colon - start))) {
      bytes += std::strtoull(line.c_str() + colon + 1, nullptr, 10) * kKiB;
    }
  }
  return bytes;
}

std::size_t get_cgroup_memory_limit(const std::string& root) {
  std::size_t limit = SIZE_MAX;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group)) {
    if (controllers.empty()) {
      limit = std::min(limit, find_min_ancestor_limit(root + "/sys/fs/cgroup", group, "/memory.max"));
    } else if (("," + controllers + ",").contains(",memory,")) {
      limit = std::min(limit, find_min_ancestor_limit(root + "/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes"));
    }
  }
  return limit;
}

bool is_overcommit_strict(const std::string& root) {
  return read_first_number(root + "/proc/sys/vm/overcommit_memory", 0) == 2;
}

std::size_t get_committable_bytes(const std::string& root) {
  // The kernel withholds these reserves from a large process of an ordinary user.
  const std::size_t limit = read_kib_fields(root + "/proc/meminfo", {"CommitLimit"});
  const std::size_t reserve = read_first_number(root + "/proc/sys/vm/admin_reserve_kbytes", 0) * kKiB +
                              read_first_number(root + "/proc/sys/vm/user_reserve_kbytes", 0) * kKiB;
  return limit - std::min(limit, read_kib_fields(root + "/proc/meminfo", {"Committed_AS"}) + reserve);
}

MemoryLimit get_memory_limit(const std::string& root) {
  const std::size_t commit_limit =
      is_overcommit_strict(root) ? read_kib_fields(root + "/proc/meminfo", {"CommitLimit"}) : SIZE_MAX;
  return std::ranges::min({MemoryLimit{static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * get_page_size(), "RAM"},
                           MemoryLimit{get_cgroup_memory_limit(root), "cgroup"},
                           MemoryLimit{commit_limit, "CommitLimit, vm.overcommit_memory=2"}},
                          {}, &MemoryLimit::bytes);
}

std::size_t get_file_size_limit() { return get_soft_limit(RLIMIT_FSIZE); }

MemoryLimit get_mapping_limit() {
  const std::size_t allowed = get_soft_limit(RLIMIT_AS);
  const std::size_t used = std::min(allowed, read_first_number("/proc/self/statm", 0) * get_page_size());
  return std::ranges::min(
      {MemoryLimit{(allowed - used) / 2, "ulimit -v"}, MemoryLimit{get_file_size_limit(), "ulimit -f"}}, {},
      &MemoryLimit::bytes);
}

}  // namespace fletch
