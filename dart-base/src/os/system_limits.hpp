#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

namespace fletch {

/// A size, and what imposes it, for error messages.
struct MemoryLimit {
  std::size_t bytes = 0;
  const char* source = "";
};

std::size_t get_page_size();

/// Returns `fallback` if the file is missing or does not start with a number, as with the limit "max".
std::size_t read_first_number(const std::string& path, std::size_t fallback);

/// The sum, in bytes, of the lines "NAME: N kB" with these `names` in a file such as /proc/meminfo.
std::size_t read_kib_fields(const std::string& path, std::initializer_list<std::string_view> names);

/// The lowest memory limit on this process's cgroups (version 1 or 2) and their ancestors, or SIZE_MAX.
/// `root` is a prefix for every path that is read.
std::size_t get_cgroup_memory_limit(const std::string& root = "");

/// Whether vm.overcommit_memory is 2, so that touching a shared page beyond the commit limit raises SIGBUS.
bool is_overcommit_strict(const std::string& root = "");

/// The bytes that can still be committed under vm.overcommit_memory=2.
std::size_t get_committable_bytes(const std::string& root = "");

/// The lowest of the machine's RAM, the cgroup limit and a strict commit limit.
MemoryLimit get_memory_limit(const std::string& root = "");
inline std::size_t get_usable_memory() { return get_memory_limit().bytes; }

/// `ulimit -f`. Growing a file beyond it raises SIGXFSZ, even for a memfd.
std::size_t get_file_size_limit();

/// The largest shared mapping that `ulimit -v` and `ulimit -f` allow while leaving the program half its address space.
MemoryLimit get_mapping_limit();

}  // namespace fletch
