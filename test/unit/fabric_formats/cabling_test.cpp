#include <algorithm>
#include <format>

#include "test/unit/fabric_formats/checks.hpp"

namespace fletch::fabric::test {

TEST(Ibnetdiscover, BothFormsGiveOneGraph) {
  for (const char* file : {"rails.ibnetdiscover", "rails.ibnetdiscover-p"}) {
    const Fabric fabric = parse_fabric(read_fixture(file));
    EXPECT_EQ(format_outline(fabric), "leaf #1 x=y: elm,oak\nleaf #2: oak\nspine: >leaf #1 x=y/12 >leaf #2/6\n")
        << file;
    EXPECT_EQ(fabric.hosts.back().uplinks, (std::vector<Link>{{0, 12}, {1, 30}}));
    const AdapterCounts counts = fabric.adapter_counts.value();
    EXPECT_EQ((std::vector{counts.adapters, counts.unnamed, counts.aggregation_nodes}), (std::vector{4, 1, 1}));
    EXPECT_EQ(fabric.warnings, Names{"in: adapters ignored because their description has no host name: 1, such as "
                                     "'MT4119 ConnectX5   Mellanox Technologies'"});
  }
}

TEST(Ibnetdiscover, DisambiguatesDuplicateDescriptionsAndAcceptsOnlyHostNames) {
  const Fabric fabric = parse_fabric(
      "SW 0 1 0xa1 4x EDR - SW 0 1 0xa2 ( 'it's me' - 'it's me' )\n"
      "SW 0 2 0xa1 4x ??? - CA 0 1 0xb1 ( 'it's me' - 'oak HCA-1' )\n"
      "SW 0 3 0xa1 4x QDR - CA 0 1 0xb2 ( 'it's me' - '$(date) HCA-1' )\n"
      "SW 0 4 0xa1 4x EDR - CA 0 1 0xb3 ( 'it's me' - ' HCA-1' )\n");
  EXPECT_EQ(format_outline(fabric), "it's me 0xa1: oak\nit's me 0xa2: >it's me 0xa1/12\n");
  EXPECT_EQ(fabric.hosts.front().uplinks.front().cost, 30);
  EXPECT_EQ(fabric.warnings.back(), "in: the topology is incomplete; links listed from one end only: 4");
}

TEST(Ibnetdiscover, DistinguishesHostsFromVendorDefaults) {
  const auto outline_with_adapter = [](const char* description) {
    return format_outline(parse_fabric(std::format(
        "SW 0 1 0xa1 4x EDR - CA 0 1 0xb1 ( 's' - 'a HCA-1' )\nSW 0 2 0xa1 4x EDR - CA 0 1 0xb2 ( 's' - '{}' )\n",
        description)));
  };
  EXPECT_EQ(outline_with_adapter("localhost HCA-1"), "s: a\n");
  EXPECT_EQ(outline_with_adapter("LOCALHOST.localdomain mlx5_0"), "s: a\n");
  EXPECT_EQ(outline_with_adapter("localhost2 HCA-1"), "s: a,localhost2\n");
  EXPECT_EQ(outline_with_adapter("connectx01 HCA-1"), "s: a,connectx01\n");
  EXPECT_EQ(outline_with_adapter("n3 ConnectX-6 mlx5_0"), "s: a,n3\n");
  EXPECT_EQ(outline_with_adapter("GPU4 Mellanox Technologies ConnectX-7"), "s: GPU4,a\n");
  EXPECT_EQ(outline_with_adapter("intel5 Infiniband HCA"), "s: a,intel5\n");
  EXPECT_EQ(outline_with_adapter("MT6 HCA-1"), "s: MT6,a\n");
  for (const char* description :
       {"MT4123 ConnectX6   Mellanox Technologies", "MT25204 InfiniHostEx Mellanox Technologies", "ConnectX-5",
        "QLogic Infiniband HCA", "Some Aggregation Node", "mlx5_0"}) {
    EXPECT_EQ(outline_with_adapter(description), "s: a\n") << description;
  }
}

TEST(Ibnetdiscover, ErrorsGiveFileLineAndCause) {
  expect_errors({
      {"vendid=0x1\n[1] \"S-a1\"[1]", "in:2: a port comes before any Switch or Ca line"},
      {"Switch 8 \"S-a1\"\n[x] \"S-a2\"[1]", "in:2: expected a port number, found 'x'"},
      {"Switch 8 \"S-a1\"\n[1] \"S-a", "in:2: expected a quoted node such as \"S-0002c9020040b0e0\""},
      {"Switch 8 \"S-a1\" # \"cut", "in:1: a description's quote is not closed"},
      {"Switch 8 \"S-a1\"\nhello", "in:2: 'hello' is not a line that ibnetdiscover writes"},
      {"SW 0 1 0xa1 4x EDR '" + std::string(256, 's') + "'",
       "in: the switch name '" + std::string(60, 's') + "...' has more than 255 characters"},
      {"SW 0 1 0xzz 4x EDR 'a'", "in:1: expected a GUID, found '0xzz'"},
      {"SW 0 1 0xa1 4x EDR - CA 0", "in:1: the line ends before its description"},
      {"SW 0 1 0xa1 4x EDR - CA 0 1 0xb1 ( 'a'", "in:1: expected two descriptions, found 'a'"},
  });
}

TEST(OpaXml, ReadsAReport) {
  const Fabric fabric = parse_fabric(read_fixture("report.xml"));
  EXPECT_EQ(format_outline(fabric), "edge 2: elm\nedge <1> & co: oak >edge 2/96\n");
  EXPECT_EQ(fabric.warnings, Names{});
}

TEST(OpaXml, ReadsALayoutWithoutGuids) {
  const auto make_link = [](const char* host) {
    return std::format(
        "<Link><Port><NodeType>FI</NodeType><NodeDesc>{} "
        "hfi1_0</NodeDesc></Port><Port><NodeType>SW</NodeType><NodeDesc> sw </NodeDesc></Port></Link>",
        host);
  };
  EXPECT_EQ(format_outline(parse_fabric(
                std::format("<Topology><LinkSummary>{}{}</LinkSummary></Topology>", make_link("n1"), make_link("n2")))),
            "sw: n[1-2]\n");
}

namespace {

/// A layout with hosts n0, n1 and so on, each cabled to a port with these fields.
std::string make_layout(const Names& ports) {
  std::string text = "<Report><LinkSummary>";
  for (std::size_t host = 0; host < ports.size(); ++host) {
    text += std::format("\n<Link><Port><NodeType>FI</NodeType><NodeDesc>n{}</NodeDesc></Port><Port>{}</Port></Link>",
                        host, ports[host]);
  }
  return text + "</LinkSummary></Report>";
}

}  // namespace

TEST(OpaXml, JoinsGuidsDescriptionsAndTypesInAnyOrder) {
  for (int typed = 0; typed < 3; ++typed) {
    Names ports = {"<NodeDesc>sw</NodeDesc>", "<NodeGUID>16</NodeGUID>",
                   "<NodeGUID>0x10</NodeGUID><NodeDesc>sw</NodeDesc>"};
    ports[typed] += "<NodeType>SW</NodeType>";
    std::ranges::sort(ports);
    do {
      EXPECT_EQ(format_outline(parse_fabric(make_layout(ports))), "sw: n[0-2]\n") << make_layout(ports);
    } while (std::ranges::next_permutation(ports).found);
  }
}

TEST(OpaXml, DisambiguatesDuplicateDescriptionsOnlyByGuid) {
  const std::string port = "<NodeType>SW</NodeType><NodeDesc>sw</NodeDesc>";
  Names ports = {port + "<NodeGUID>1</NodeGUID>", port + "<NodeGUID>2</NodeGUID>"};
  EXPECT_EQ(format_outline(parse_fabric(make_layout(ports))), "sw 0x1: n0\nsw 0x2: n1\n");
  ports.push_back(port);
  expect_errors({{make_layout(ports), "in:4: several nodes are described as 'sw'; give a NodeGUID"}});
}

TEST(OpaXml, ErrorsGiveFileLineAndCause) {
  const auto edit_report = [](const std::string& from, const std::string& to) {
    std::string text = read_fixture("report.xml");
    return text.replace(text.find(from), from.size(), to);
  };
  expect_errors({
      {"<svg/>", "in:1: the root element is 'svg', not Omni-Path's Report or Topology"},
      {"<Report\n><LinkSummary\n><Link\nid='\n'/></LinkSummary></Report>",
       "in:3: a Link needs exactly two Port elements"},
      {"<Report\n><a>&lt;&lt;\n\n</a>\n</b>", "in:5: bad XML: Start-end tags mismatch"},
      {edit_report("</FIs>", "</FI>"), "in:7: bad XML: Start-end tags mismatch"},
      {edit_report(">0xb2<", ">oops<"), "in:6: expected a GUID, found 'oops'"},
      {edit_report("12.5g", "fast"), "in:25: expected a rate such as 100g, found 'fast'"},
      {edit_report("<Port><NodeDesc>edge 2", "<Port><NodeDesc>edge 3"),
       "in:21: the port has no NodeType, and its node is not listed under Nodes"},
      {edit_report("</Link>", "<Port/></Link>"), "in:14: a Link needs exactly two Port elements"},
  });
}

}  // namespace fletch::fabric::test
