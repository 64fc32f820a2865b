#include "tools/inspect/stack_tree.hpp"

#include <gtest/gtest.h>

#include <format>
#include <random>

#include "dart-base/src/util/error.hpp"
#include "tools/inspect/jobs.hpp"
#include "tools/inspect/rank_list.hpp"
#include "tools/inspect/remote.hpp"
#include "tools/inspect/response_framing.hpp"
#include "tools/inspect/thread_suspender.hpp"

namespace fletch::inspect {
namespace {

std::vector<Rank> make_ranks(const std::vector<Stack>& stacks) {
  std::vector<Rank> ranks(stacks.size());
  for (size_t i = 0; i < stacks.size(); ++i) {
    ranks[i].rank = static_cast<int>(i);
    ranks[i].identity = std::to_string(i);
    ranks[i].stacks = {stacks[i]};
  }
  return ranks;
}

void collect_prefixes(const StackTree& tree, const StackTree::Node& node, Stack& path,
                      std::map<Stack, std::string>& all) {
  for (const size_t child : node.children) {
    path.push_back(tree.node(child).frame);
    EXPECT_TRUE(all.emplace(path, tree.node(child).ranks.to_string()).second);
    collect_prefixes(tree, tree.node(child), path, all);
    path.pop_back();
  }
}

TEST(StackTree, LabelsEveryPrefixWithItsRanks) {
  std::mt19937 random(1);
  std::vector<Stack> stacks(300);
  std::map<Stack, UnitSet> model;
  for (size_t rank = 0; rank < stacks.size(); ++rank) {
    for (auto depth = random() % 6; depth > 0; --depth) {
      stacks[rank].push_back(static_cast<int>(random() % 3));
      model[stacks[rank]].insert(static_cast<int>(rank));
    }
  }
  const std::vector<Frame> frames(3);
  const StackTree tree(make_ranks(stacks), frames, StackTree::Detail::kFull);
  std::map<Stack, std::string> found;
  Stack path;
  collect_prefixes(tree, tree.root(), path, found);
  EXPECT_EQ(found.size(), model.size());
  for (const auto& [prefix, ranks] : model) {
    EXPECT_EQ(found[prefix], ranks.to_string());
    EXPECT_TRUE(parse_rank_list(found[prefix]) == ranks) << found[prefix];
  }
}

TEST(StackTree, HidesLibraryFramesExceptCallbacks) {
  const std::vector<Frame> frames = {{"_start", "", 0, "app"},         {"main", "/src/a.c", 9, "app"},
                                     {"PMPI_Reduce", "", 0, "libmpi"}, {"poll", "", 0, "libc"},
                                     {"yield", "", 0, "libc"},         {"add\x1b", "/src/a.c", 3, "app"}};
  const StackTree tree(make_ranks({{0, 1, 2, 3}, {0, 1, 2, 4}, {0, 1, 2, 5}}), frames, StackTree::Detail::kProgram);
  EXPECT_EQ(tree.to_text(),
            "ranks 0-2 (3)\n  main at a.c:9\n  PMPI_Reduce in libmpi\n  rank 2\n    add\\x1b at a.c:3\n");
}

TEST(Reports, ReassembleInterleavedOutputAndMergeFrames) {
  const std::string long_name(5000, 'f');
  const std::string first = frame_response("n1", encode_json(Report{make_ranks({{0}}), {{long_name}}}));
  const std::string second =
      frame_response("n2", encode_json(Report{make_ranks({{1}, {1, 0}}), {{"\"\n"}, {long_name}}}));
  const size_t split_offset = first.find('\n', 2000) + 1;
  const std::string truncated = frame_response("n3", "{}");
  const auto responses = reassemble_responses("motd" + first.substr(0, split_offset) + second +
                                              first.substr(split_offset) + truncated.substr(0, truncated.size() - 1));
  ASSERT_EQ(responses.size(), 2U);
  const Report merged = merge_reports({decode_report(responses.at("n1")), decode_report(responses.at("n2"))});
  ASSERT_EQ(merged.ranks.size(), 2U);
  EXPECT_EQ(merged.ranks[1].stacks.at(0), (Stack{0, 1}));
  EXPECT_EQ(merged.frames.at(1).function, "\"\n");
  EXPECT_THROW(decode_report(encode_json(Report{make_ranks({{1}}), {{"f"}}})), Error);
}

TEST(RankList, RejectsInvalidRanks) {
  EXPECT_EQ(parse_rank_list("9, 0-3,2").to_string(), "0-3,9");
  for (const char* bad : {"x", "-1", "3-1", "1-", "0-8:0", "1:2", "0-99999999999", "1-2-3"}) {
    EXPECT_THROW(parse_rank_list(bad), Error) << bad;
  }
}

TEST(ThreadSuspender, PtraceDenialNamesTheSetting) {
  for (const int scope : {1, 2, 3}) {
    EXPECT_NE(describe_ptrace_denial(scope).find(std::format("ptrace_scope is {}; have it set to 0", scope)),
              std::string::npos);
  }
}

}  // namespace
}  // namespace fletch::inspect
