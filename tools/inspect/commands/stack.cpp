#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <print>
#include <set>

#include "dart-base/src/util/error.hpp"
#include "tools/inspect/commands/common.hpp"
#include "tools/inspect/rank_list.hpp"
#include "tools/inspect/stack_tree.hpp"
#include "tools/inspect/unwind.hpp"

namespace fletch::inspect {
namespace {

struct StackOptions {
  Scope scope;
  std::string ranks;
  bool all_threads = false;
  bool full = false;
};

tool::Json describe_children(const StackTree& tree, const StackTree::Node& parent) {
  tool::Json list = tool::Json::array();
  for (const size_t index : parent.children) {
    const StackTree::Node& node = tree.node(index);
    const Frame& frame = tree.frame(node);
    tool::Json& entry =
        list.emplace_back(tool::Json{{"ranks", node.ranks.to_string()},
                                     {"count", node.ranks.size()},
                                     {"function", frame.function},
                                     {"file", frame.file.empty() ? tool::Json() : tool::Json(frame.file)},
                                     {"line", frame.file.empty() ? tool::Json() : tool::Json(frame.line)},
                                     {"module", frame.module}});
    entry["children"] = describe_children(tree, node);
  }
  return list;
}

Request make_stack_request(const Job& job, const UnitSet& selection, bool all_threads) {
  if (!selection.empty() && job.ranks.front().size > 0 && selection.at(selection.size() - 1) >= job.size()) {
    fail(DART_ERR_INVAL, "--rank {}: {} has ranks 0 to {}", selection.to_string(), job.name(), job.size() - 1);
  }
  std::set<std::string> keys;
  for (const Rank& rank : job.ranks) keys.insert(rank.job_key);
  return {.unwind_jobs = {keys.begin(), keys.end()}, .unwind_ranks = selection.to_string(), .all_threads = all_threads};
}

int run_stack(const StackOptions& options, bool json) {
  use_local_debug_files_only();
  const UnitSet selection = parse_rank_list(options.ranks);
  Collector collector(options.scope, Collector::Mode::kOneJob);
  const Collection listing = collector.collect({});
  const Job& selected = select_job(listing.jobs, options.scope.job);
  const Collection found = collector.collect(make_stack_request(selected, selection, options.all_threads));
  const std::vector<const Job*> matches = match_jobs(found.jobs, selected.name());
  const auto match = std::ranges::find_if(
      matches, [&](const Job* job) { return job->ranks.front().job_key == selected.ranks.front().job_key; });
  if (match == matches.end()) fail(DART_ERR_NOTFOUND, "{} has ended", selected.name());
  const Job& job = **match;

  warn_about_missing_ranks(job, options.scope);
  std::map<std::string, UnitSet> failures;
  for (const Rank& rank : job.ranks) {
    if (!rank.stack_error.empty()) failures[rank.stack_error].insert(rank.rank);
  }
  tool::Json errors = tool::Json::array();
  for (const auto& [reason, ranks] : failures) {
    tool::print_warning(tool::format_ranks("rank", ranks) + ": " + reason);
    errors.push_back({{"ranks", ranks.to_string()}, {"reason", reason}});
  }

  const StackTree tree(job.ranks, found.frames, options.full ? StackTree::Detail::kFull : StackTree::Detail::kProgram);
  if (json) {
    tool::Json document = describe_job(job);
    document["errors"] = errors;
    document["silent_nodes"] = describe_node_failures(found.node_failures);
    document["tree"] = describe_children(tree, tree.root());
    tool::print_json(document);
  } else {
    std::print("{}", tree.to_text());
  }
  if (tree.root().children.empty()) fail(DART_ERR_OTHER, "no stack of {} could be read", job.name());
  return 0;
}

void declare_stack(tool::Command& command) {
  auto& options = command.make_options<StackOptions>();
  declare_scope(command, options.scope);
  command.add_option("-r,--rank", options.ranks, "Only these ranks, such as 0-3,8").set_value_name("LIST");
  command.add_flag("--threads", options.all_threads, "Every thread, not only the main one");
  command.add_flag("--full", options.full, "Also the frames above main and inside MPI and DART");
  command.set_action([&] { return run_stack(options, command.json()); });
}

const tool::Subcommand kStack("stack", "Show the stacks of an MPI job's ranks as one tree", declare_stack);

}  // namespace
}  // namespace fletch::inspect
