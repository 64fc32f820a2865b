#include <nlohmann/json.hpp>
#include <print>

#include "dart-base/src/util/error.hpp"
#include "tools/inspect/commands/common.hpp"
#include "tools/inspect/diagnosis.hpp"

namespace fletch::inspect {
namespace {

constexpr size_t kMaxWaitsPrinted = 10;
constexpr size_t kMaxCyclesPrinted = 3;

struct WhyOptions {
  Scope scope;
  double interval_seconds = 1;
};

tool::Json describe_group(const Diagnosis& diagnosis, size_t index) {
  constexpr std::array kKinds = {"collective", "lock", "send", "receive", "remote", "signal", "mpi"};
  const WaitGroup& group = diagnosis.graph.groups[index];
  return {{"units", group.units.to_string()},
          {"call", group.wait.call},
          {"kind", kKinds.at(static_cast<size_t>(group.wait.kind))},
          {"team", group.wait.team < 0 ? tool::Json() : tool::Json(group.wait.team)},
          {"tag", group.wait.tag},
          {"seconds", group.wait.seconds},
          {"lasting", group.wait.is_persistent},
          {"waiting_for", group.blockers.to_string()},
          {"mismatched", !group.mismatches.empty()},
          {"explanation", diagnosis.explanations[index]}};
}

void print_diagnosis_json(const Diagnosis& diagnosis, const Job& job, const NodeFailures& node_failures) {
  tool::Json document = describe_job(job);
  document["verdict"] = diagnosis.verdict;
  document["conclusion"] = diagnosis.conclusion;
  document["waits"] = tool::Json::array();
  for (const size_t index : diagnosis.order) document["waits"].push_back(describe_group(diagnosis, index));
  document["cycles"] = tool::Json::array();
  for (const std::vector<size_t>& cycle : diagnosis.graph.cycles) {
    tool::Json& links = document["cycles"].emplace_back();
    for (const size_t index : cycle) links.push_back(diagnosis.graph.groups[index].units.to_string());
  }
  document["silent_nodes"] = describe_node_failures(node_failures);
  tool::print_json(document);
}

void print_first_lines(const std::vector<std::string>& lines, size_t limit, std::string_view noun) {
  for (size_t i = 0; i < std::min(limit, lines.size()); ++i) std::println("{}", tool::escape_text(lines[i]));
  if (lines.size() > limit) {
    std::println("... and {}, which --json lists",
                 tool::format_count(static_cast<int64_t>(lines.size() - limit), noun));
  }
}

int run_why(const WhyOptions& options, bool json) {
  Collector collector(options.scope, Collector::Mode::kOneJob);
  const Collection found = collector.collect({.interval_seconds = options.interval_seconds, .include_status = true});
  const Job& job = select_job(found.jobs, options.scope.job);
  if (!job.is_fletch()) {
    fail(DART_ERR_NOTFOUND,
         "no rank of {} ({}) is between Fletch's dart_init and dart_exit; `fletch stack` works on any MPI program",
         job.name(), job.ranks.front().program);
  }
  warn_about_missing_ranks(job, options.scope);
  const Diagnosis diagnosis = diagnose(job, options.interval_seconds);
  if (json) {
    print_diagnosis_json(diagnosis, job, found.node_failures);
    return 0;
  }
  std::vector<std::string> explanations;
  explanations.reserve(diagnosis.order.size());
  for (const size_t index : diagnosis.order) explanations.push_back(diagnosis.explanations[index]);
  print_first_lines(explanations, kMaxWaitsPrinted, "more wait");
  print_first_lines(diagnosis.cycles, kMaxCyclesPrinted, "more cycle");
  std::println("{}: {}", tool::apply_style(diagnosis.verdict, tool::Style::kBold),
               tool::escape_text(diagnosis.conclusion));
  return 0;
}

void declare_why(tool::Command& command) {
  auto& options = command.make_options<WhyOptions>();
  declare_scope(command, options.scope);
  command.add_option("--interval", options.interval_seconds, "The time between the two samples")
      .set_value_name("SECONDS")
      .set_range(0.1, 3600);
  command.set_action([&] { return run_why(options, command.json()); });
}

const tool::Subcommand kWhy("why", "Explain what a Fletch job waits for, without stopping it", declare_why);

}  // namespace
}  // namespace fletch::inspect
