#include "tools/inspect/response_framing.hpp"

#include <format>

#include "dart-base/src/util/text.hpp"

namespace fletch::inspect {
namespace {

constexpr std::string_view kLinePrefix = "@fletch ";
constexpr size_t kMaxPayloadBytes = 700;  // srun does not split lines of up to 1024 bytes.

}  // namespace

std::string frame_response(std::string_view node, std::string_view response) {
  std::string lines = "\n";
  for (size_t start = 0; start < response.size(); start += kMaxPayloadBytes) {
    lines += std::format("{}{} {}\n", kLinePrefix, node, response.substr(start, kMaxPayloadBytes));
  }
  return lines + std::format("{}{}\n", kLinePrefix, node);
}

std::map<std::string, std::string> reassemble_responses(std::string_view output) {
  std::map<std::string, std::string> partial;
  std::map<std::string, std::string> complete;
  for (const std::string& line : text::split(output.substr(0, output.rfind('\n') + 1), "\r\n")) {
    if (!line.starts_with(kLinePrefix)) continue;
    const size_t separator = line.find(' ', kLinePrefix.size());
    const std::string node = line.substr(kLinePrefix.size(), separator - kLinePrefix.size());
    if (separator == std::string::npos) {
      complete[node] = std::move(partial[node]);
    } else {
      partial[node].append(line, separator + 1);
    }
  }
  return complete;
}

}  // namespace fletch::inspect
