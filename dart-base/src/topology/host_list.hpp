#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace fletch {

inline constexpr std::size_t kMaxListedNames = 1'000'000;
inline constexpr std::size_t kMaxNameLength = 255;
inline constexpr std::size_t kMaxRangeDigits = 18;

/// The names in a Slurm host list such as "n[008-011,20],r[1-2]-ib", in order and with any repeats.
/// Fails with DART_ERR_INVAL, before expanding anything, if the list is malformed or exceeds a limit above.
std::vector<std::string> expand_host_list(std::string_view list);

/// The number of names that expand_host_list would return, with the same checks.
std::size_t count_host_list(std::string_view list);

/// Orders "n2" before "n10". Sorting by it gives the shortest host lists.
bool natural_less(std::string_view left, std::string_view right);

/// Whether `name` is valid without quoting in a host list and in topology.conf.
bool is_listable_name(std::string_view name);

/// A letter, a digit, '-', '.' or '_'.
bool is_host_name_character(char character);

/// Whether `name` is listable and also safe as a command-line argument, as which a plan's host names are used.
bool is_host_name(std::string_view name);

}  // namespace fletch
