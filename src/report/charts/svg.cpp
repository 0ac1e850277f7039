#include "report/charts/svg.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace runoff::charts {
namespace {

constexpr double font_size = 12;
constexpr double letter_width = 6.9;
constexpr double line_height = 16;
constexpr double least_tick_spacing = 52;
// Past these a scale's arithmetic would overflow.
constexpr double smallest_value = 1e-12;
constexpr double largest_value = 1e18;
const Pen grid{.opacity = 0.16};

double bounded(double value, double least) {
  return value > least ? std::min(value, largest_value) : least;
}

std::string points_text(const std::vector<Point>& points) {
  std::string out;
  for (const Point& point : points) {
    out += text("{:.1f},{:.1f} ", point.x, point.y);
  }
  return out;
}

std::string fill_of(const Pen& pen) {
  return text("fill=\"{}\"", pen.colour) +
         (pen.opacity < 1 ? text(" fill-opacity=\"{:.2f}\"", pen.opacity) : "");
}

std::string tooltip(const std::string& tip) {
  return tip.empty() ? "" : "<title>" + escape_markup(tip) + "</title>";
}

std::string cut_to(const std::string& words, double room) {
  std::string shown = one_line(words, static_cast<size_t>(room / letter_width) + 1);
  for (size_t letters = display_width(shown); letters > 1 && text_width(shown) > room;) {
    shown = one_line(words, --letters);
  }
  return shown;
}

std::string without_zeros(const std::string& figure) {
  const size_t unit = figure.find(' ');
  std::string digits = figure.substr(0, unit);
  while (contains(digits, ".") && (digits.ends_with('0') || digits.ends_with('.'))) {
    digits.pop_back();
  }
  return digits + figure.substr(std::min(unit, figure.size()));
}

std::vector<double> even_ticks(double least, double most, double count) {
  const double rough = (most - least) / count;
  const double decade = std::pow(10, std::floor(std::log10(rough)));
  const double times = rough / decade;
  const double step = decade * (times <= 1 ? 1 : times <= 2 ? 2 : times <= 5 ? 5 : 10);
  std::vector<double> ticks;
  const double first = std::ceil(least / step - 1e-9);
  for (int index = 0; index <= count && (first + index) * step <= most + step * 1e-9; ++index) {
    ticks.push_back(std::abs((first + index) * step));
  }
  return ticks;
}

std::string svg_element(const std::string& title, const std::string& content, double height) {
  return text(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {0} {1:.0f}\" width=\"{0}\" "
      "height=\"{1:.0f}\" role=\"img\" aria-label=\"{2}\" color=\"#1c2026\" "
      "font-family=\"system-ui, sans-serif\" font-size=\"{3}\">"
      "<rect class=\"paper\" width=\"{0}\" height=\"{1:.0f}\" fill=\"#fff\"/>{4}</svg>\n",
      chart_width, height, escape_markup(title), font_size, content);
}

}  // namespace

std::string escape_markup(std::string_view words) {
  const std::string safe = printable(words);
  std::string out;
  for (size_t at = 0; at < safe.size(); ++at) {
    const char letter = safe[at];
    // XML has no U+FFFE or U+FFFF.
    if (safe.compare(at, 3, "\xEF\xBF\xBE") == 0 || safe.compare(at, 3, "\xEF\xBF\xBF") == 0) {
      out += '?';
      at += 2;
    } else if (contains("&<>\"'", {&letter, 1})) {
      out += text("&#{};", static_cast<int>(letter));
    } else {
      out += letter;
    }
  }
  return out;
}

double text_width(std::string_view words) {
  // From U+3000 on, most characters are as wide as they are high.
  const auto wide = std::ranges::count_if(words, [](unsigned char byte) { return byte >= 0xE3; });
  return letter_width * static_cast<double>(display_width(words)) +
         (font_size - letter_width) * static_cast<double>(wide);
}

void Drawing::box(Point corner, Point size, const Pen& pen, const std::string& tip) {
  markup_ += text(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" {}>{}</rect>)",
                  corner.x, corner.y, std::max(size.x, 0.0), size.y, fill_of(pen), tooltip(tip));
}

void Drawing::line(const std::vector<Point>& points, const Pen& pen, double width) {
  markup_ += text(
      R"(<polyline points="{}" fill="none" stroke="{}" stroke-opacity="{:g}" stroke-width="{:g}"{}/>)",
      points_text(points), pen.colour, pen.opacity, width,
      pen.dashes.empty() ? "" : text(" stroke-dasharray=\"{}\"", pen.dashes));
}

void Drawing::area(const std::vector<Point>& points, const Pen& pen) {
  markup_ += text(R"(<polygon points="{}" {}/>)", points_text(points), fill_of(pen));
}

void Drawing::dot(Point centre, double radius, const Pen& pen, const std::string& tip) {
  markup_ += text(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:g}" {}>{}</circle>)", centre.x, centre.y,
                  radius, fill_of(pen), tooltip(tip));
}

void Drawing::label(Point at, const Label& label) {
  static constexpr std::array anchors{"", " text-anchor=\"middle\"", " text-anchor=\"end\""};
  const std::string shown = cut_to(label.words, label.room);
  markup_ += text(R"(<text x="{:.1f}" y="{:.1f}" fill="{}"{}{}>{}{}</text>)", at.x,
                  at.y + font_size / 3, ink, anchors.at(static_cast<size_t>(label.anchor)),
                  label.bold ? " font-weight=\"600\"" : "", escape_markup(shown),
                  shown == label.words ? "" : tooltip(label.words));
}

Chart Drawing::finish(std::string title, std::string caption, double height) {
  return {std::move(title), std::move(caption), std::move(markup_), height};
}

Scale Scale::linear(double least, double most, double from, double to) {
  Scale scale;
  scale.least_ = bounded(least, 0);
  scale.most_ = std::max(bounded(most, smallest_value), scale.least_ * 1.01);
  scale.from_ = from;
  scale.to_ = to;
  return scale;
}

Scale Scale::logarithmic(double least, double most, double from, double to) {
  Scale scale = linear(bounded(least, smallest_value), most, from, to);
  scale.is_logarithmic_ = true;
  return scale;
}

double Scale::operator()(double value) const {
  const double held = value > least_ ? std::min(value, most_) : least_;
  const double share = is_logarithmic_ ? std::log(held / least_) / std::log(most_ / least_)
                                       : (held - least_) / (most_ - least_);
  return from_ + share * (to_ - from_);
}

std::vector<double> Scale::ticks() const {
  const double count = std::max(2.0, std::abs(to_ - from_) / least_tick_spacing);
  if (!is_logarithmic_ || most_ < 4 * least_) {
    return even_ticks(least_, most_, count);
  }
  const double decades = std::log10(most_ / least_);
  const std::vector<double> multiples = 3 * decades <= count   ? std::vector{1.0, 2.0, 5.0}
                                        : 2 * decades <= count ? std::vector{1.0, 3.0}
                                                               : std::vector{1.0};
  const auto stride = static_cast<int>(std::ceil(decades / (count + 1)));
  std::vector<double> ticks;
  for (auto power = static_cast<int>(std::floor(std::log10(least_)));
       std::pow(10, power) <= most_ * 1.001; power += stride) {
    for (const double multiple : multiples) {
      const double tick = multiple * std::pow(10, power);
      if (tick >= least_ * 0.999 && tick <= most_ * 1.001) {
        ticks.push_back(tick);
      }
    }
  }
  return ticks;
}

void draw_x_axis(Drawing& drawing, const Scale& scale, double top, double bottom,
                 Formatter format) {
  for (const double tick : scale.ticks()) {
    drawing.line({{scale(tick), top}, {scale(tick), bottom}}, grid);
    drawing.label({scale(tick), bottom + axis_height / 2}, {format(tick), Anchor::middle});
  }
}

void draw_y_axis(Drawing& drawing, const Scale& scale, double left, double right,
                 Formatter format) {
  for (const double tick : scale.ticks()) {
    drawing.line({{left, scale(tick)}, {right, scale(tick)}}, grid);
    drawing.label({left - 5, scale(tick)}, {format(tick), Anchor::end});
  }
}

std::string tick_duration(double time_ms) {
  return time_ms == 0 ? "0" : without_zeros(format_duration_ms(time_ms));
}

std::string tick_megabytes(double megabytes) {
  return megabytes == 0 ? "0" : without_zeros(format_bytes(megabytes * 1e6));
}

std::string tick_number(double number) {
  return number >= 1e6   ? text("{:g}M", number / 1e6)
         : number >= 1e4 ? text("{:g}k", number / 1e3)
                         : text("{:g}", number);
}

std::string svg_of(const Chart& chart) {
  return svg_element(chart.title, chart.drawing, chart.height);
}

std::string svg_of(const std::vector<Chart>& charts) {
  constexpr double margin = 4;
  std::string content;
  double y = 0;
  for (const Chart& chart : charts) {
    Drawing words;
    words.label({margin, y += line_height}, {chart.title, Anchor::start, chart_width - 40, true});
    const double top = y + line_height;
    y = top + chart.height - line_height / 2;
    for (const std::string& line :
         wrap(chart.caption, static_cast<size_t>(chart_width / letter_width) - 2)) {
      words.label({margin, y += line_height}, {line});
    }
    y += line_height;
    content += words.finish("", "", 0).drawing +
               text(R"~(<g transform="translate(0 {:.0f})">{}</g>)~", top, chart.drawing);
  }
  return svg_element(charts.size() == 1 ? charts[0].title : "Charts", content, y);
}

}  // namespace runoff::charts
