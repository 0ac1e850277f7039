// Shapes, text and axes in SVG.
#pragma once

#include "report/page.h"

namespace runoff::charts {

// Narrow enough to be read on a phone. A desktop shows two side by side.
inline constexpr double chart_width = 440;
inline constexpr double axis_height = 24;
// Follows the page's theme.
inline constexpr const char* ink = "currentColor";

// For text and attributes, in HTML too.
std::string escape_markup(std::string_view words);
// An estimate, since the font is the reader's.
double text_width(std::string_view words);

struct Point {
  double x = 0;
  double y = 0;
};

struct Pen {
  std::string colour = ink;
  double opacity = 1;
  // For lines, as stroke-dasharray takes it.
  std::string dashes;
};

enum class Anchor { start, middle, end };

struct Label {
  std::string words;
  Anchor anchor = Anchor::start;
  // Longer text is cut short, and shown whole under the pointer.
  double room = chart_width;
  bool bold = false;
};

class Drawing {
 public:
  void box(Point corner, Point size, const Pen& pen, const std::string& tip = "");
  void line(const std::vector<Point>& points, const Pen& pen, double width = 1);
  void area(const std::vector<Point>& points, const Pen& pen);
  void dot(Point centre, double radius, const Pen& pen, const std::string& tip = "");
  // `at` is the middle of the text's height.
  void label(Point at, const Label& label);

  Chart finish(std::string title, std::string caption, double height);

 private:
  std::string markup_;
};

using Formatter = std::string (*)(double);

// From values to places on the chart. A value out of range lands at the edge.
class Scale {
 public:
  static Scale linear(double least, double most, double from, double to);
  static Scale logarithmic(double least, double most, double from, double to);

  double operator()(double value) const;
  // Round values, few enough to be labelled.
  std::vector<double> ticks() const;
  double from() const { return from_; }
  double to() const { return to_; }

 private:
  bool is_logarithmic_ = false;
  double least_ = 0;
  double most_ = 1;
  double from_ = 0;
  double to_ = 1;
};

// Grid lines from `top` to `bottom`, with labels below.
void draw_x_axis(Drawing& drawing, const Scale& scale, double top, double bottom, Formatter format);
// Grid lines from `left` to `right`, with labels to their left.
void draw_y_axis(Drawing& drawing, const Scale& scale, double left, double right, Formatter format);

// Without the zeros that three digits leave: "20 ms".
std::string tick_duration(double time_ms);
std::string tick_megabytes(double megabytes);
std::string tick_number(double number);

// A whole document, which also sits in a page as it is.
std::string svg_of(const Chart& chart);
// Several, one below the other, each with its title and caption.
std::string svg_of(const std::vector<Chart>& charts);

}  // namespace runoff::charts
