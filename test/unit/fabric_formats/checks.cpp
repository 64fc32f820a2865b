#include "test/unit/fabric_formats/checks.hpp"

#include <format>

#include "tools/fabric_formats/host_list_writer.hpp"

namespace fletch::fabric::test {

Fabric parse_fabric(std::string text) { return read_fabric(make_source("in", std::move(text))); }

std::string read_fixture(const std::string& name) { return read_source_file(FLETCH_FABRIC_DATA "/" + name).text; }

std::string capture_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

void expect_errors(const std::vector<std::pair<std::string, std::string>>& test_cases) {
  for (const auto& test_case : test_cases) {
    EXPECT_EQ(capture_error([&] { parse_fabric(test_case.first); }), test_case.second)
        << test_case.first.substr(0, 200);
  }
}

std::string format_outline(const Fabric& fabric) {
  std::string lines;
  for (int index = 0; index < std::ssize(fabric.switches); ++index) {
    const Switch& current_switch = fabric.switches[index];
    lines += current_switch.name + ":";
    if (!current_switch.hosts.empty()) lines += " " + compress_host_list(get_host_names(fabric, current_switch.hosts));
    for (const Link link : current_switch.links) {
      if (link.to < index) lines += std::format(" >{}/{}", fabric.switches[link.to].name, link.cost);
    }
    lines += "\n";
  }
  return lines;
}

Fabric make_random_fabric(RandomGenerator& generator, const RandomFabricShape& shape) {
  FabricBuilder builder("random");
  const auto draw_switch = [&] { return generator.draw_int(0, shape.switches - 1); };
  const auto draw_cost = [&] { return generator.draw_int(1, shape.max_cost); };
  for (int switch_index = 0; switch_index < shape.switches; ++switch_index) {
    builder.add_switch(std::format("s{}", switch_index));
    if (switch_index == 0 || (!shape.connected && generator.draw_int(0, 3) == 0)) continue;
    const int parent = generator.draw_int(0, switch_index - 1);
    builder.add_link(switch_index, parent, draw_cost());
  }
  for (int extra = 0; extra < shape.extra_links; ++extra) {
    const Link link{draw_switch(), draw_cost()};
    builder.add_link(draw_switch(), link.to, link.cost);
  }
  for (int uplink = 0; uplink < shape.hosts + shape.extra_uplinks; ++uplink) {
    const Link link{draw_switch(), generator.draw_int(0, 2) == 0 ? draw_cost() : 1};
    builder.attach_host(std::format("h{}", uplink % shape.hosts), link.to, link.cost);
  }
  return std::move(builder).finish();
}

}  // namespace fletch::fabric::test
