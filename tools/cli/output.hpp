#pragma once

#include <cstddef>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "dart-base/src/group/unit_set.hpp"

namespace fletch::tool {

using Json = nlohmann::ordered_json;

/// Valid UTF-8 without control characters, safe in a terminal and in XML. Other bytes become "\xNN".
std::string escape_text(std::string_view text);

/// "1 unit", "2 units". Give `plural` where adding an s is wrong.
std::string format_count(std::int64_t count, std::string_view noun, std::string_view plural = {});

/// "unit 3" or "units 0-2,4-7".
std::string format_ranks(std::string_view noun, const UnitSet& ranks);

enum class Style : std::uint8_t { kBold = 1, kDim = 2, kYellow = 33 };

/// `text` in `style` if standard output is a terminal and NO_COLOR is unset, and otherwise as it is.
std::string apply_style(std::string_view text, Style style);

/// Prints aligned columns to standard output. The first row is the header. Cells are escaped.
void print_table(const std::vector<std::vector<std::string>>& rows);
void print_json(const Json& document);
void print_warning(std::string_view message);
void print_error(std::string_view message);

/// Overwrites `path` with `content`. Throws on an I/O error, or if `path` is one of `inputs`.
void write_file(const std::string& path, std::string_view content, const std::vector<std::string>& inputs);
/// Throws if standard output could not be written, as on a full disk.
void flush_output();

}  // namespace fletch::tool
