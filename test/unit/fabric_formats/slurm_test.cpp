#include <unistd.h>

#include <filesystem>
#include <format>
#include <fstream>

#include "test/unit/fabric_formats/checks.hpp"
#include "tools/fabric_formats/host_list_writer.hpp"
#include "tools/fabric_formats/slurm_writer.hpp"

namespace fletch::fabric::test {

constexpr const char* kTreeOutline = "top:\ns0: n[1,3] >top/1\ns1: n[2,4] >top/1\n";

TEST(Slurm, AllFormatsGiveOneTree) {
  for (const auto& [file, format] : {std::pair("tree.conf", "topology.conf"), std::pair("tree.yaml", "topology.yaml"),
                                     std::pair("tree.scontrol", "scontrol show topology")}) {
    const Fabric fabric = parse_fabric(read_fixture(file));
    EXPECT_EQ(format_outline(fabric), kTreeOutline) << file;
    EXPECT_EQ(fabric.format, format);
    EXPECT_EQ(fabric.switches[0].level, 1);
    EXPECT_EQ(fabric.warnings, Names{});
  }
}

TEST(Slurm, AcceptsMixedCaseWhitespaceAndContinuations) {
  EXPECT_EQ(format_outline(parse_fabric("\xEF\xBB\xBF\r\n  switchname = top\tSWITCHES= \"s0 s1\" # Nodes=x\r\n\r\n"
                                        "SwitchName=s0 Nodes=n1,\\ # more\r\n    n3, LinkSpeed = 4\r"
                                        "Nodes=n[2,\\\n4] SwitchName=s1")),
            kTreeOutline);
}

TEST(Slurm, ReadsSwitchesThatScontrolShowsWithoutNodes) {
  EXPECT_EQ(format_outline(parse_fabric(
                "SwitchName=a Level=0 Nodes=n1\nSwitchName=b Level=0 Nodes=\nSwitchName=c Level=0 Nodes=(null)\n"
                "SwitchName=t Level=1 Nodes= Switches=b,c")),
            "a: n1\nb:\nc:\nt: >b/1 >c/1\n");
}

TEST(Slurm, JoinsAdjacentBlocksUpToOneRoot) {
  const std::string expected =
      "b1: n[1-2]\nb2: n[3-4]\nb3: n[5-6]\nblocks0-1of2: >b1/1 >b2/1\nblocks2-2of2: >b3/1\n"
      "blocks0-2of3: >blocks0-1of2/1 >blocks2-2of2/1\n";
  const std::string sized = read_fixture("blocks.conf");
  EXPECT_EQ(format_outline(parse_fabric(sized)), expected);
  EXPECT_EQ(format_outline(parse_fabric(sized.substr(0, sized.find("BlockSizes")))), expected);
  EXPECT_EQ(format_outline(parse_fabric("BlockName=b1 BlockIndex=0 Nodes=n[1-2] BlockSize=2\n"
                                        "BlockName=b2 BlockIndex=1 Nodes=n[3-4] BlockSize=2\n"
                                        "BlockName=b3 BlockIndex=2 Nodes=n[5-6] BlockSize=2\n"
                                        "AggregatedBlock=b[1-2] BlockIndex=3 Nodes=n[1-4] BlockSize=4\n")),
            expected);
  EXPECT_EQ(format_outline(parse_fabric("- topology: t\n  block:\n    block_sizes: [2, 4]\n    blocks:\n"
                                        "      - {block: b1, nodes: 'n[1-2]'}\n      - {block: b2, nodes: 'n[3-4]'}\n"
                                        "      - {block: b3, nodes: 'n[5-6]'}\n")),
            expected);
}

TEST(Slurm, UsesCyclicAndPartialInputWithAWarning) {
  const Fabric cyclic = parse_fabric(
      "SwitchName=l Nodes=n1\nSwitchName=a Switches=b,l\nSwitchName=b Switches=a\n"
      "SwitchName=above Switches=a");
  EXPECT_EQ(format_outline(cyclic), "l: n1\na: >l/1\nb: >a/1\nabove: >a/1\n");
  EXPECT_EQ(cyclic.warnings, Names{"in: the switches form a cycle through 'b'; using them as a graph"});

  const Fabric partial =
      parse_fabric("SwitchName=top Level=1 Nodes=n[1-3] Switches=s[0-1]\nSwitchName=s0 Level=0 Nodes=n1");
  EXPECT_EQ(format_outline(partial), "top: n[2-3]\ns0: n1 >top/1\n");
  EXPECT_EQ(partial.warnings, Names{"in:1: 'top' has the undefined child 's1'; the topology is incomplete"});

  EXPECT_EQ(parse_fabric("SwitchName=a Nodes=n1\nSwitchName=b Nodes=n2").warnings,
            Names{"in: the switches with hosts form 2 connected components; a plan uses only one"});
}

TEST(Slurm, ErrorsGiveFileLineAndCause) {
  expect_errors({
      {"\n# only this\n", "in: the input is empty or contains only comments"},
      {"SwitchName=a", "in: no host is attached to any switch"},
      {"SwitchName=a Nodes=n1\n\nSwitchName=a Nodes=n2", "in:3: 'a' is already defined at in:1"},
      {"SwitchName=a Nodes=n1\nSwitchName=t Switches=A", "in:2: 't' has the undefined child 'A'"},
      {"#\nSwitchName=a \\\nNodes=n[3-1]", "in:2: host list 'n[3-1]' has the descending range '3-1'"},
      {"SwitchName=a Node=n1", "in:1: unknown key 'Node'"},
      {"SwitchName=a Nodes=n1 n2", "in:1: expected Key=value, found 'n2'"},
      {"SwitchName=a Nodes=n1 Nodes=n2", "in:1: Nodes is given twice"},
      {"SwitchName=a Nodes=\"n1", "in:1: a quote is not closed"},
      {"SwitchName=a[1-2] Nodes=n1", "in:1: 'a[1-2]' is not a valid switch or block name"},
      {"SwitchName=a\xC2\xA0Nodes=n1",
       "in:1: 'a?"
       "?Nodes=n1' (each ? is a byte that is not printable ASCII) is not a valid switch or block name"},
      {"SwitchName=a Nodes=n1,$(id)", "in:1: '$(id)' is not a valid host name"},
      {"SwitchName=a Nodes=n1\nSwitchName=t Switches=a Nodes=-rf", "in:2: '-rf' is not a valid host name"},
      {"Nodes=n1", "in:1: a line needs exactly one of SwitchName, BlockName and BlockSizes"},
      {"SwitchName=a Nodes=n1\nBlockName=b Nodes=n2", "in:2: switches and blocks are mixed"},
      {"BlockName=b Nodes=n2\nBlockSizes=0", "in:2: block size '0' is not a positive number"},
      {"BlockName=b Nodes=n2\nBlockSizes=2,6", "in:2: block size 6 is not 2 times a power of two"},
      {"SwitchName=a Nodes=a[1-600000]\nSwitchName=b Nodes=b[1-600000]",
       "in:2: the host lists up to this line expand to more than 1000000 names"},
      {std::string("#\nS\0w\0", 6), "in:2: contains a NUL byte; expected ASCII or UTF-8 text"},
      {"- topology: t\n  flat: true",
       "in:1: the default topology 't' is flat; only tree and block topologies are supported"},
      {"RingName=ring0 Nodes=n[1-8]",
       "in:1: this is a ring topology, which has no switches; only tree and block topologies are supported"},
      {"# scontrol\nTorusName=pod Dims=2x2x1 Nodes=n[1-4]",
       "in:2: this is a torus3d topology, which has no switches; only tree and block topologies are supported"},
      {"- topology: t\n  cluster_default: maybe", "in:2: cluster_default is 'maybe', not true or false"},
      {"- topology: t\n  tree:\n    switches:\n    - switch: a\n      node: n1",
       "in:5: unknown or repeated key 'node'"},
      {"- topology: t\n  tree:\n    switches: a", "in:3: expected a list 'switches'"},
      {"- topology: t\n  tree: a: b", "in:2: bad YAML: illegal map value"},
      {"- " + std::string(5 << 20, 'x'), "in: larger than the limit of 4 MiB for YAML"},
  });
}

TEST(Slurm, SwitchLimitErrorMentionsImpliedSwitches) {
  std::string blocks = "BlockName=b Nodes=n1\n";
  for (std::size_t block = 0; block < kMaxSwitches / 2; ++block) blocks += std::format("BlockName=b{}\n", block);
  EXPECT_EQ(capture_error([&] { parse_fabric(blocks); }),
            "in: more than 200000 switches, counting those implied above the blocks");
}

TEST(SlurmYaml, AcceptsKeysInAnyCase) {
  EXPECT_EQ(format_outline(parse_fabric(
                "- Topology: a\n  flat: {alpha_step_rank: true}\n- topology: b\n  ring: {rings: []}\n"
                "- topology: c\n  torus3d: {toruses: []}\n"
                "- topology: d\n  Cluster_Default: true\n  enable_one_node_select: true\n  flat: false\n"
                "  block: {}\n  TREE: {Switches: [{Switch: s, NODES: n1}, {switch: t, Children: s}]}\n---\n")),
            "s: n1\nt: >s/1\n");
  EXPECT_EQ(
      format_outline(parse_fabric("- topology: t\n  tree:\n  Block:\n    Block_Sizes: [1]\n"
                                  "    Blocks: [{Block: a, nodes: n1}, {block: b, nodes: n2}, {block: c, nodes: n3}]")),
      "a: n1\nb: n2\nc: n3\nblocks0-2of3: >a/1 >b/1 >c/1\n");
}

TEST(SlurmYaml, SelectsATopologyByNameOrTheOnlyTree) {
  const std::string flat = "- {topology: f, cluster_default: true, flat: {alpha_step_rank: true}}\n";
  const std::string tree = "- {topology: t, tree: {switches: [{switch: s, nodes: n1}]}}\n";
  const std::string others =
      "- {topology: b, block: {blocks: [{block: b1, nodes: n2}]}}\n"
      "- {topology: r, ring: {rings: [{ring: r0, nodes: n3}]}}\n";
  const auto read = [](const std::string& text, const char* name) { return read_fabric({"in", text}, name); };
  EXPECT_EQ(format_outline(read(flat + others + tree, "")), "s: n1\n");
  EXPECT_EQ(read(flat + others + tree, "").warnings,
            Names{"in: the default topology 'f' is flat; using the only tree, 't'"});
  EXPECT_EQ(read(flat + others + tree, "t").warnings, Names{});
  EXPECT_EQ(format_outline(read(flat + tree + others, "b")), "b1: n2\n");

  const std::string choices = "; only tree and block topologies are supported. Choose with --topology: ";
  EXPECT_EQ(capture_error([&] { read(flat + tree + tree, ""); }),
            "in:1: the default topology 'f' is flat" + choices + "'f' (flat), 't' (tree), 't' (tree)");
  EXPECT_EQ(capture_error([&] { read(flat + tree, "f"); }),
            "in:1: the topology 'f' is flat" + choices + "'f' (flat), 't' (tree)");
  EXPECT_EQ(capture_error([&] { read(others, "r"); }),
            "in:2: the topology 'r' is ring" + choices + "'b' (block), 'r' (ring)");
  EXPECT_EQ(capture_error([&] { read(tree, "x"); }), "in: no topology is named 'x'; found 't' (tree)");
  EXPECT_EQ(capture_error([&] { read("SwitchName=s Nodes=n1", "t"); }),
            "--topology 't' needs a topology.yaml, but in has another format");
}

TEST(SlurmYaml, RejectsUnknownKeysAndExtraDocuments) {
  const std::string entry = "- {topology: t, cluster_default: true, tree: {switches: [{switch: s, nodes: n1}]}}\n";
  const std::string second = "a second YAML document starts here; put all topologies in one list";
  expect_errors({
      {"- topology: t\n  default: true", "in:2: unknown or repeated key 'default'"},
      {entry + "- topology: u\n  Topology: v", "in:3: unknown or repeated key 'Topology'"},
      {"- topology: t\n  block:\n    blocksizes: [2]", "in:3: unknown or repeated key 'blocksizes'"},
      {"- topology: t\n  tree:\n    switches: []\n    nodes: n1", "in:4: unknown or repeated key 'nodes'"},
      {"- topology: t\n  tree: {switches: []}\n  block: {blocks: []}", "in:1: the topology 't' is both tree and block"},
      {entry + "---\n" + entry, "in:2: " + second},
      {entry + "---\n---\n" + entry, "in:3: " + second},
      {"  " + entry + entry, "in:2: " + second},
      {"[" + entry.substr(2) + "],", "in:2: " + second},
  });
}

class SlurmFiles : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(directory_ / "sub"); }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  std::string write_file(const std::string& name, const std::string& text) {
    std::ofstream(directory_ / name) << text;
    return directory_ / name;
  }

 private:
  std::filesystem::path directory_ = std::filesystem::temp_directory_path() / std::format("fletch-fabric-{}", getpid());
};

TEST_F(SlurmFiles, IncludesRelativeToTheIncludingFile) {
  write_file("sub/one", "SwitchName=s0 Nodes=n[1,3]\ninclude \"other leaf\"\n");
  write_file("sub/other leaf", "SwitchName=s1 Nodes=n[2,4]");
  EXPECT_EQ(format_outline(load_fabric(write_file("main", "SwitchName=top Switches=s[0-1]\nInclude sub/one\n"))),
            kTreeOutline);
}

TEST_F(SlurmFiles, RejectsIncludeLoopsTooManyIncludesAndOversizedFiles) {
  const auto get_load_error = [](const std::string& path) { return capture_error([&] { load_fabric(path); }); };
  const std::string inner = write_file("sub/inner", "\nInclude ../loop");
  EXPECT_EQ(get_load_error(write_file("loop", "Include sub/inner")), inner + ":2: Include loop through '../loop'");

  std::string include_tree = write_file("f0", "");
  for (int depth = 1; depth < 30; ++depth) {
    include_tree = write_file(std::format("f{}", depth), std::format("Include f{}\nInclude f{}", depth - 1, depth - 1));
  }
  EXPECT_TRUE(get_load_error(include_tree).ends_with("more than 1000 files are included"));
  EXPECT_TRUE(get_load_error(write_file("missing", "Include nowhere")).ends_with("nowhere: No such file or directory"));
  EXPECT_TRUE(get_load_error(write_file("directory", "Include sub")).ends_with("sub: not a regular file"));

  const std::string huge = write_file("huge", "");
  std::filesystem::resize_file(huge, kMaxSourceBytes + 1);
  EXPECT_EQ(get_load_error(huge), huge + ": larger than the limit of 128 MiB");
}

TEST(SlurmExport, SanitizesSwitchNames) {
  EXPECT_EQ(write_slurm_text(parse_fabric(read_fixture("rails.ibnetdiscover"))),
            "SwitchName=leaf_1_x_y Nodes=elm,oak\nSwitchName=leaf_2 Nodes=oak\n"
            "SwitchName=spine Switches=leaf_1_x_y,leaf_2\n");
}

TEST(SlurmExport, PreservesLeavesAndWritesAValidTopology) {
  const auto list_leaves = [](const Fabric& fabric) {
    std::vector<std::pair<std::string, Names>> all;
    for (const Switch& current_switch : fabric.switches) {
      if (!current_switch.hosts.empty())
        all.emplace_back(current_switch.name, get_host_names(fabric, current_switch.hosts));
    }
    return all;
  };
  RandomGenerator generator(2);
  for (int round = 0; round < 300; ++round) {
    const Fabric fabric = make_random_fabric(generator, {generator.draw_int(1, 12), generator.draw_int(1, 20), 3,
                                                         generator.draw_int(0, 6), generator.draw_int(0, 4)});
    const std::string text = write_slurm_text(fabric);
    const Fabric copy = parse_fabric(text);
    ASSERT_EQ(list_leaves(copy), list_leaves(fabric)) << text;
    ASSERT_EQ(copy.warnings, Names{}) << text;
    for (const Switch& current_switch : copy.switches)
      ASSERT_NE(current_switch.hosts.empty(), current_switch.level == 0) << text;
  }
}

}  // namespace fletch::fabric::test
