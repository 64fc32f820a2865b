#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <print>

#include "dart-base/src/os/host_name.hpp"
#include "tools/inspect/commands/common.hpp"
#include "tools/inspect/local_report.hpp"
#include "tools/inspect/response_framing.hpp"
#include "tools/inspect/unwind.hpp"

namespace fletch::inspect {
namespace {

void declare_node_report(tool::Command& command) {
  struct Options {
    std::string request;
    std::string node;
    double timeout_seconds = 60;
  };
  auto& options = command.make_options<Options>();
  command.add_option("--request", options.request, "What to report").required().set_value_name("JSON");
  command.add_option("--node", options.node, "The node name that labels the response; Slurm's by default");
  command.add_option("--timeout", options.timeout_seconds, "Timeout in seconds").set_range(0, 2 * kMaxTimeoutSeconds);
  command.set_action([&options] {
    alarm(static_cast<unsigned>(std::ceil(options.timeout_seconds)) + 1);  // ssh does not kill a hung remote command.
    use_local_debug_files_only();
    const char* slurm_name = std::getenv("SLURMD_NODENAME");
    if (options.node.empty()) options.node = slurm_name != nullptr ? slurm_name : get_host_name();
    std::print("{}", frame_response(options.node, encode_json(collect_local_report(decode_request(options.request)))));
    return 0;
  });
}

const tool::Subcommand kNodeReport(kNodeReportCommand, "What ps, why and stack run on other nodes",
                                   declare_node_report);

}  // namespace
}  // namespace fletch::inspect
