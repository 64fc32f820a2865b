#pragma once

#include <array>
#include <cstdint>
#include <pugixml.hpp>
#include <string>
#include <string_view>

namespace fletch::tool {

/// The Okabe-Ito palette, which is distinguishable with color blindness.
inline constexpr std::array<const char*, 7> kPalette = {"#56b4e9", "#e69f00", "#009e73", "#cc79a7",
                                                        "#f0e442", "#0072b2", "#d55e00"};

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

/// Places boxes in rows no wider than `limit`, from the origin.
struct FlowLayout {
  double limit = 0;
  double gap = 0;
  double width = 0;
  double height = 0;
  double x = 0;
  double y = 0;

  void place_box(Box& box);
};

class SvgElement {
 public:
  explicit SvgElement(pugi::xml_node node) : node_(node) {}

  SvgElement& set(const char* attribute, std::string_view value);
  SvgElement& set(const char* attribute, double value);
  SvgElement& set_stroke(std::string_view color, double width = 1);
  SvgElement& set_bold() { return set("font-weight", "bold"); }
  SvgElement& set_tooltip(std::string_view text);

 private:
  pugi::xml_node node_;
};

enum class Anchor : std::uint8_t { kStart, kMiddle, kEnd };

/// An SVG document with a white background and a monospace font, so text width is computable. All text is escaped.
class Svg {
 public:
  Svg();

  SvgElement add_element(const char* element);
  SvgElement add_rect(const Box& box, std::string_view fill);
  /// `y` is the baseline.
  SvgElement add_text(double x, double y, std::string_view content, double size = 12, Anchor anchor = Anchor::kStart);

  static double get_text_width(std::string_view content, double size = 12);
  /// `content`, with its middle replaced by an ellipsis if it is wider than `width`.
  static std::string truncate_to_width(std::string_view content, double width, double size = 12);

  /// Sets the document size, which is usually known only after layout, and returns the serialized document.
  std::string finish(double width, double height);

 private:
  pugi::xml_document document_;
  pugi::xml_node root_;
};

}  // namespace fletch::tool
