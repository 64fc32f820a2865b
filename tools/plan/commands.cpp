#include <algorithm>
#include <cstdio>
#include <functional>
#include <print>

#include "dart-base/src/util/error.hpp"
#include "tools/cli/command.hpp"
#include "tools/fabric_formats/load.hpp"
#include "tools/fabric_formats/slurm_writer.hpp"
#include "tools/plan/request.hpp"
#include "tools/plan/view.hpp"

namespace fletch::tool {
namespace {

struct FabricOptions {
  std::string source;
  std::string topology_name;
  PlanRequest request;
  std::string format = "slurm";
  std::string export_format;
  std::string svg;
};

Option declare_fabric_options(Command& command, FabricOptions& options) {
  const Option source =
      command
          .add_option("--fabric", options.source,
                      "Slurm topology, ibnetdiscover output or Omni-Path XML; - for standard input, opa "
                      "for the live Omni-Path fabric")
          .set_value_name("FILE");
  command.add_option("--topology", options.topology_name, "Use this topology of a topology.yaml, not the default one")
      .set_value_name("NAME")
      .needs(source);
  command.add_option("--available", options.request.available, "Use only these hosts")
      .set_value_name("HOSTLIST")
      .needs(source);
  command.add_option("--exclude", options.request.excluded, "Never use these hosts")
      .set_value_name("HOSTLIST")
      .needs(source);
  return source;
}

/// Loads the fabric, makes a plan if `needs_plan`, writes the --svg file if requested, and calls `print_view`.
int run_with_fabric_view(const Command& command, const FabricOptions& options, bool needs_plan,
                         const std::function<void(const FabricView&)>& print_view) {
  const fabric::Fabric fabric = fabric::load_fabric(options.source, options.topology_name);
  for (const std::string& warning : fabric.warnings) print_warning(warning);
  const fabric::SwitchTree tree(fabric);
  FabricView view{options.source, fabric, tree, find_available_hosts(fabric, options.request), std::nullopt};
  if (needs_plan) view.plan = make_plan(fabric, tree, view.available, options.request.count);
  if (const Option svg = command.get_option("--svg"); svg.is_given()) {
    std::vector<std::string> inputs = fabric.included_files;
    inputs.push_back(options.source == "-" ? "/dev/stdin" : options.source);
    write_file(svg.get_value(), draw_fabric(view), inputs);
  }
  print_view(view);
  return 0;
}

void print_plan(const FabricView& view, const std::string& format) {
  if (format == "slurm") {
    std::println("{}", format_plan_host_list(view));
    return;
  }
  std::vector<int> hosts = view.plan->hosts;
  if (format == "lines") std::ranges::sort(hosts);
  for (const int host : hosts) std::println("{}", view.fabric.hosts[host].name);
}

void declare_plan(Command& command) {
  auto& options = command.make_options<FabricOptions>();
  declare_fabric_options(command, options).required();
  command.add_option("N", options.request.count, "The number of hosts").set_value_name("NUMBER").required();
  command
      .add_option("--format", options.format, "A host list, a host a line, or an MPI host file with neighbors adjacent")
      .set_choices({"slurm", "lines", "hostfile"});
  command.add_option("--svg", options.svg, "Also draw the fabric and the plan into FILE").set_value_name("FILE");
  command.set_footer(
      "Example:\n  sbatch --nodelist=\"$(scontrol show topology |\n"
      "    fletch plan --fabric - --available \"$(sinfo -h -t idle -o %N)\" 64)\" job.sh");
  command.set_action([&] {
    return run_with_fabric_view(command, options, true, [&](const FabricView& view) {
      if (command.json()) {
        print_plan_json(view);
      } else {
        print_plan(view, options.format);
      }
      flush_output();
      std::println(stderr, "{}", format_plan_headline(view));
    });
  });
}

void declare_fabric_topo(Command& command) {
  auto& options = command.make_options<FabricOptions>();
  const Option source = declare_fabric_options(command, options)
                            .excludes(command.get_option("--split"))
                            .excludes(command.get_option("--imagine"));
  const Option plan = command.add_option("--plan", options.request.count, "Highlight a plan for N hosts")
                          .set_value_name("N")
                          .needs(source);
  command.add_option("--export", options.export_format, "Print the fabric as a topology.conf, for Slurm or DART_FABRIC")
      .set_choices({"slurm"})
      .needs(source)
      .excludes(plan)
      .excludes(command.get_option("--available"))
      .excludes(command.get_option("--exclude"));
  command.set_action_for(source, [&, plan] {
    if (command.json() && !options.export_format.empty()) fail(DART_ERR_INVAL, "--export excludes --json");
    return run_with_fabric_view(command, options, plan.is_given(), [&](const FabricView& view) {
      if (!options.export_format.empty()) {
        std::print("{}", fabric::write_slurm_text(view.fabric));
      } else if (command.json()) {
        print_fabric_json(view);
      } else {
        print_fabric_summary(view);
      }
    });
  });
}

const Subcommand kPlanCommand("plan", "Pick the hosts that lie closest together in a fabric", declare_plan);
const Subcommand kFabricTopo("topo", nullptr, declare_fabric_topo);

}  // namespace
}  // namespace fletch::tool
