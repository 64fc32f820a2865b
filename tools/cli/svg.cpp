#include "tools/cli/svg.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <sstream>
#include <vector>

#include "tools/cli/output.hpp"

namespace fletch::tool {
namespace {

constexpr double kGlyphWidthPerSize = 0.62;

std::vector<std::size_t> find_character_starts(std::string_view text) {
  std::vector<std::size_t> starts;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if ((static_cast<unsigned char>(text[index]) & 0xc0U) != 0x80) starts.push_back(index);
  }
  return starts;
}

}  // namespace

void FlowLayout::place_box(Box& box) {
  if (x > 0 && x + box.width > limit) {
    x = 0;
    y = height + gap;
  }
  box.x = x;
  box.y = y;
  width = std::max(width, x + box.width);
  height = std::max(height, y + box.height);
  x += box.width + gap;
}

SvgElement& SvgElement::set(const char* attribute, std::string_view value) {
  node_.remove_attribute(attribute);
  node_.append_attribute(attribute) = escape_text(value).c_str();
  return *this;
}

SvgElement& SvgElement::set(const char* attribute, double value) {
  return set(attribute, std::format("{:.15g}", std::round(value * 100) / 100));
}

SvgElement& SvgElement::set_stroke(std::string_view color, double width) {
  return set("stroke", color).set("stroke-width", width);
}

SvgElement& SvgElement::set_tooltip(std::string_view text) {
  node_.prepend_child("title").text() = escape_text(text).c_str();
  return *this;
}

Svg::Svg() : root_(document_.append_child("svg")) {
  SvgElement(root_)
      .set("xmlns", "http://www.w3.org/2000/svg")
      .set("font-family", "DejaVu Sans Mono, Menlo, Consolas, monospace")
      .set("fill", "#1f2328");
  add_element("rect").set("width", "100%").set("height", "100%").set("fill", "white");
}

SvgElement Svg::add_element(const char* element) { return SvgElement(root_.append_child(element)); }

SvgElement Svg::add_rect(const Box& box, std::string_view fill) {
  return add_element("rect")
      .set("x", box.x)
      .set("y", box.y)
      .set("width", box.width)
      .set("height", box.height)
      .set("fill", fill);
}

SvgElement Svg::add_text(double x, double y, std::string_view content, double size, Anchor anchor) {
  SvgElement element = add_element("text").set("x", x).set("y", y).set("font-size", size);
  if (anchor != Anchor::kStart) element.set("text-anchor", anchor == Anchor::kMiddle ? "middle" : "end");
  root_.last_child().text() = escape_text(content).c_str();
  return element;
}

double Svg::get_text_width(std::string_view content, double size) {
  return static_cast<double>(find_character_starts(escape_text(content)).size()) * size * kGlyphWidthPerSize;
}

std::string Svg::truncate_to_width(std::string_view content, double width, double size) {
  std::string text = escape_text(content);
  const std::vector<std::size_t> starts = find_character_starts(text);
  const auto max_characters = static_cast<std::size_t>(std::max(width / (size * kGlyphWidthPerSize) + 0.01, 3.0));
  if (starts.size() <= max_characters) return text;
  const std::size_t tail = (max_characters - 1) / 2;
  return text.substr(0, starts[max_characters - 1 - tail]) + "…" + text.substr(starts[starts.size() - tail]);
}

std::string Svg::finish(double width, double height) {
  const double right = std::ceil(width);
  const double bottom = std::ceil(height);
  SvgElement(root_)
      .set("width", right)
      .set("height", bottom)
      .set("viewBox", std::format("0 0 {:.0f} {:.0f}", right, bottom));
  std::ostringstream text;
  document_.save(text, "");
  return std::move(text).str();
}

}  // namespace fletch::tool
