#include "tools/cli/output.hpp"

#include <gtest/gtest.h>

#include "tools/cli/svg.hpp"

namespace fletch::tool {
namespace {

TEST(ToolOutput, EscapesOnlyControlsAndInvalidUtf8) {
  EXPECT_EQ(escape_text("nœud-€-😀"), "nœud-€-😀");
  EXPECT_EQ(escape_text("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(escape_text("\xc0\x80 \xed\xa0\x80 \xe2\x82"), "\\xc0\\x80 \\xed\\xa0\\x80 \\xe2\\x82");
}

TEST(ToolOutput, EscapesMarkupInSvgText) {
  const std::string name = "</text><b a=\"&\">";
  Svg svg;
  svg.add_text(0, 0, name).set("id", name);
  pugi::xml_document parsed;
  ASSERT_TRUE(parsed.load_string(svg.finish(10, 10).c_str()));
  EXPECT_EQ(parsed.child("svg").child("text").text().get(), name);
  EXPECT_EQ(parsed.child("svg").child("text").attribute("id").value(), name);
}

TEST(ToolOutput, TruncatesAtCharacterBoundaries) {
  EXPECT_EQ(Svg::truncate_to_width("ééééxxxx0123", Svg::get_text_width("12345")), "éé…23");
  EXPECT_EQ(Svg::truncate_to_width("node1", Svg::get_text_width("12345")), "node1");
}

}  // namespace
}  // namespace fletch::tool
