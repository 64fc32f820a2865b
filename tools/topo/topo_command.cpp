#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dart-base/src/config/settings.hpp"
#include "dart-base/src/topology/node_discovery.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/output.hpp"
#include "tools/topo/job_summary.hpp"
#include "tools/topo/running_job.hpp"

namespace fletch::tool {
namespace {

constexpr int kMaxSyntheticUnits = 1'000'000;
constexpr int kMaxSyntheticUnitsPerNode = 4096;

struct TopoOptions {
  std::string split;
  std::string svg;
  std::string synthetic_shape;
};

/// Returns 0 unless `digits` is a positive integer.
int parse_positive_int(std::string_view digits) { return std::max(text::to_number<int>(digits).value_or(0), 0); }

SplitRequest parse_split_request(const std::string& text) {
  const std::size_t colon = text.find(':');
  const int count = colon == std::string::npos ? 0 : parse_positive_int(text.substr(colon + 1));
  if (count == 0) fail(DART_ERR_INVAL, "--split \"{}\": expected SCOPE:N with a positive N, such as node:2", text);
  const auto scope = parse_scope(text.substr(0, colon));
  if (!scope) {
    fail(DART_ERR_INVAL,
         "--split \"{}\": SCOPE must be global, network, node, numa, package, uncore, cache, core or unit", text);
  }
  return {*scope, count};
}

JobHardware make_synthetic_job(const std::string& shape) {
  const std::size_t separator = shape.find_first_of("xX");
  const int nodes = parse_positive_int(shape.substr(0, separator));
  const int units = separator == std::string::npos ? 0 : parse_positive_int(shape.substr(separator + 1));
  if (nodes == 0 || units == 0 || units > kMaxSyntheticUnitsPerNode || nodes > kMaxSyntheticUnits / units) {
    fail(DART_ERR_INVAL,
         "--imagine \"{}\": expected NODESxUNITS such as 400x56, with at most {} units per node and {} in total", shape,
         kMaxSyntheticUnitsPerNode, kMaxSyntheticUnits);
  }
  const Settings settings = read_settings();
  const NodeDiscovery discovery =
      make_synthetic_node(units, Placement::parse(settings.placement).value_or(Placement()));
  for (const std::string& warning : settings.warnings) print_warning(warning);
  for (const std::string& warning : discovery.warnings) print_warning(warning);
  return JobHardware::from_image(JobLayout::make_image(replicate_node(discovery.report, nodes)));
}

std::vector<std::string> get_input_files() {
  std::vector<std::string> files;
  for (const char* variable : {"HWLOC_XMLFILE", "DART_FABRIC"}) {
    if (const char* file = std::getenv(variable)) files.emplace_back(file);
  }
  return files;
}

int run_topo(const Command& command, const TopoOptions& options) {
  std::optional<JobHardware> hardware =
      command.get_option("--imagine").is_given() ? make_synthetic_job(options.synthetic_shape) : discover_running_job();
  if (!hardware) return 0;
  // Parsed after the other units have returned, so that an error is printed once.
  std::optional<SplitRequest> split;
  if (command.get_option("--split").is_given()) split = parse_split_request(options.split);
  const JobSummary job(std::move(*hardware), split);
  if (command.get_option("--svg").is_given()) write_file(options.svg, draw_job(job), get_input_files());
  if (command.json()) {
    print_job_as_json(job);
  } else {
    print_job(job);
  }
  return 0;
}

void declare_topo(Command& command) {
  auto& options = command.make_options<TopoOptions>();
  command.add_option("--split", options.split, "Preview a split into N groups, such as node:2 or numa:8")
      .set_value_name("SCOPE:N");
  command.add_option("--svg", options.svg, "Draw the result into FILE").set_value_name("FILE");
  command
      .add_option("--imagine", options.synthetic_shape, "Show a job of NODES nodes like this one, without starting it")
      .set_value_name("NODESxUNITS");
  command.set_footer("Example: mpirun -n 8 fletch topo --split numa:2 --svg job.svg");
  command.set_action([&] { return run_topo(command, options); });
}

const Subcommand kTopoCommand("topo", "Show a job's hardware (run it under mpirun), or a fabric", declare_topo);

}  // namespace
}  // namespace fletch::tool
