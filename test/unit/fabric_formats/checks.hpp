#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <string>

#include "tools/fabric_formats/load.hpp"

namespace fletch::fabric::test {

using Names = std::vector<std::string>;

/// Reads `text` as the file "in".
Fabric parse_fabric(std::string text);

/// The text of test/data/fabric/`name`.
std::string read_fixture(const std::string& name);

/// The message that `action` fails with, or "no error".
std::string capture_error(const std::function<void()>& action);

/// Expects that parsing each pair's input fails with the pair's message.
void expect_errors(const std::vector<std::pair<std::string, std::string>>& test_cases);

/// One line for each switch: "name: hosts >neighbor/cost ...". A link is listed at the switch with the higher index.
std::string format_outline(const Fabric& fabric);

class RandomGenerator {
 public:
  explicit RandomGenerator(unsigned seed) : engine_(seed) {}
  int draw_int(int min, int max) { return min + static_cast<int>(engine_() % (max - min + 1U)); }

 private:
  std::mt19937 engine_;
};

struct RandomFabricShape {
  int switches;
  int hosts;
  int max_cost = 1;
  int extra_links = 0;
  int extra_uplinks = 0;
  bool connected = true;
};

/// A random forest with hosts on any level, plus `shape.extra_links` links and `shape.extra_uplinks` uplinks.
Fabric make_random_fabric(RandomGenerator& generator, const RandomFabricShape& shape);

}  // namespace fletch::fabric::test
