#include <array>

#include "test/unit/fabric_formats/checks.hpp"
#include "test/unit/fabric_formats/fuzz_target.hpp"

namespace fletch::fabric::test {
namespace {

constexpr std::array kFixtures = {"tree.conf",           "tree.scontrol",         "tree.yaml", "blocks.conf",
                                  "rails.ibnetdiscover", "rails.ibnetdiscover-p", "report.xml"};

void mutate(std::string& text, RandomGenerator& generator) {
  constexpr std::string_view kSyntaxCharacters = "[]-,=\"'#\\<>&*:\n\t 019x\xFF";
  const auto draw_offset = [&] {
    return static_cast<std::size_t>(generator.draw_int(0, static_cast<int>(text.size())));
  };
  const std::size_t offset = draw_offset();
  const auto length = static_cast<std::size_t>(generator.draw_int(1, 40));
  switch (generator.draw_int(0, 3)) {
    case 0:
      text.erase(offset, length);
      break;
    case 1:
      text.insert(offset, text.substr(draw_offset(), length));
      break;
    default:
      text.replace(offset, length % 2, 1, kSyntaxCharacters[generator.draw_int(0, kSyntaxCharacters.size() - 1)]);
  }
}

}  // namespace

TEST(Readers, RejectOrHandleMutatedInput) {
  RandomGenerator generator(6);
  for (const char* file : kFixtures) {
    const std::string original = read_fixture(file);
    constexpr int kRounds = 600;
    int accepted = 0;
    for (int round = 0; round < kRounds; ++round) {
      std::string text = original;
      for (int change = generator.draw_int(1, 3); change > 0; --change) mutate(text, generator);
      ASSERT_NO_THROW(accepted += exercise_readers(text) ? 1 : 0) << text;
    }
    EXPECT_GT(accepted, 0) << file;
    EXPECT_LT(accepted, kRounds) << file;
  }
}

TEST(Readers, IgnoreByteOrderMarksLineEndsAndBlankLines) {
  for (const char* file : kFixtures) {
    for (const char* line_end : {"\r\n", "\r", " \n\n"}) {
      std::string saved = "\xEF\xBB\xBF";
      for (const char character : read_fixture(file)) saved += character == '\n' ? line_end : std::string(1, character);
      EXPECT_EQ(format_outline(parse_fabric(saved)), format_outline(parse_fabric(read_fixture(file)))) << file;
    }
  }
}

}  // namespace fletch::fabric::test
