// The kinds of chart. They know nothing of races.
#pragma once

#include <optional>

#include "report/charts/svg.h"

namespace runoff::charts {

struct Key {
  std::string name;
  Pen pen;
};

struct Part {
  double value = 0;
  Pen pen;
  std::string tip;
};

struct Bar {
  Key key;
  // If it is not above 0, only the figure is shown.
  double value = 0;
  std::string figure;
  // A whisker, with a tick at each of these.
  std::vector<double> marks;
  // If there are any, they are drawn end to end in the bar's place.
  std::vector<Part> parts;
  // Starts a group under this heading.
  std::string group;
  bool bold = false;
};

enum class BarKind { linear, logarithmic, dots };

struct BarChart {
  std::string title;
  std::string caption;
  Formatter format = tick_duration;
  BarKind kind = BarKind::linear;
  std::vector<Bar> bars;
  std::vector<Key> legend;
};

Chart draw(const BarChart& chart);

struct Ridge {
  Key key;
  std::vector<double> sorted_ms;
};

// A histogram for each, on one logarithmic axis. None may be empty.
Chart draw_ridges(std::string title, std::string caption, const std::vector<Ridge>& ridges);

struct Mark {
  Point at;
  double radius = 0;
  std::string tip;
};

struct Series {
  Key key;
  std::vector<Point> line;
  // If given, the band between the two is shaded.
  std::vector<Point> below;
  std::vector<Point> above;
  std::vector<Mark> marks;
};

// The y axis is logarithmic.
struct LineChart {
  std::string title;
  std::string caption;
  std::string x_title;
  bool logarithmic_x = false;
  Formatter y_format = tick_duration;
  std::vector<Series> series;
  // Faint upright lines.
  std::vector<double> dividers;
};

Chart draw(const LineChart& chart);

}  // namespace runoff::charts
