#include "report/charts/plots.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace runoff::charts {
namespace {

constexpr double pad = 6;
constexpr double widest_name = 150;
constexpr double widest_figure = 150;
constexpr double legend_line = 18;

struct Range {
  double least = HUGE_VAL;
  double most = 0;

  void add(double value) {
    if (value > 0 && std::isfinite(value)) {
      least = std::min(least, value);
      most = std::max(most, value);
    }
  }

  // With a little room at both ends.
  Scale padded(double from, double to) const {
    const double room = most > least ? std::max(std::pow(most / least, 0.04), 1.01) : 1.1;
    return most > 0 ? Scale::logarithmic(least / room, most * room, from, to)
                    : Scale::logarithmic(1, 10, from, to);
  }
};

template <class Item>
double names_width(const std::vector<Item>& items) {
  double width = 0;
  for (const Item& item : items) {
    width = std::max(width, text_width(item.key.name));
  }
  return std::min(width, widest_name) + 2 * pad;
}

// Returns where it ends.
double draw_legend(Drawing& drawing, const std::vector<Key>& keys, double top, bool as_lines) {
  constexpr double swatch = 18;
  constexpr double room = chart_width / 2;
  Point at{pad, top + legend_line / 2};
  for (const Key& key : keys) {
    const double width = swatch + 3 * pad + std::min(text_width(key.name), room);
    if (at.x + width > chart_width + 2 * pad) {
      at = {pad, at.y + legend_line};
    }
    if (as_lines) {
      drawing.line({at, {at.x + swatch, at.y}}, key.pen, 3);
    } else {
      drawing.box({at.x, at.y - 5}, {swatch, 10}, key.pen);
    }
    drawing.label({at.x + swatch + pad, at.y}, {key.name, Anchor::start, room});
    at.x += width;
  }
  return keys.empty() ? top : at.y + legend_line / 2;
}

Scale bar_scale(const BarChart& chart, double left) {
  Range range;
  double figures = 0;
  for (const Bar& bar : chart.bars) {
    range.add(bar.value);
    for (const double mark : bar.marks) {
      range.add(mark);
    }
    figures = std::max(figures, text_width(bar.figure));
  }
  const double right = chart_width - std::clamp(figures, 20.0, widest_figure) - 2 * pad;
  if (chart.kind == BarKind::dots) {
    return range.padded(left, right);
  }
  if (chart.kind == BarKind::linear || range.most == 0) {
    return Scale::linear(0, range.most, left, right);
  }
  // From a power of ten that leaves the shortest bar some length.
  return Scale::logarithmic(std::pow(10, std::floor(std::log10(range.least / 1.3))), range.most,
                            left, right);
}

// Returns where it ends.
double draw_bar(Drawing& drawing, const Bar& bar, BarKind kind, const Scale& scale, double y) {
  constexpr double thickness = 12;
  const std::string tip = text("{}: {}", bar.key.name, bar.figure);
  double end = scale(bar.value);
  if (kind != BarKind::dots && bar.parts.empty() && bar.value > 0) {
    drawing.box({scale.from(), y - thickness / 2}, {std::max(end - scale.from(), 1.0), thickness},
                bar.key.pen, tip);
  }
  double sum = 0;
  for (const Part& part : bar.parts) {
    const double start = scale(sum);
    sum += part.value;
    drawing.box({start, y - thickness / 2}, {scale(sum) - start, thickness}, part.pen, part.tip);
  }
  for (const double mark : bar.marks) {
    drawing.line({{scale(bar.value), y}, {scale(mark), y}}, {});
    drawing.line({{scale(mark), y - 4}, {scale(mark), y + 4}}, {});
    end = std::max(end, scale(mark));
  }
  if (kind == BarKind::dots) {
    drawing.dot({scale(bar.value), y}, 5, bar.key.pen, tip);
    end = std::max(end, scale(bar.value) + 4);
  }
  return end;
}

void draw_series(Drawing& drawing, const Series& series, const Scale& x, const Scale& y) {
  const auto placed = [&](std::vector<Point> points) {
    for (Point& point : points) {
      point = {x(point.x), y(point.y)};
    }
    return points;
  };
  if (!series.below.empty()) {
    std::vector<Point> band = series.below;
    band.insert(band.end(), series.above.rbegin(), series.above.rend());
    drawing.area(placed(band), {series.key.pen.colour, 0.18});
  }
  if (series.line.size() == 1) {
    drawing.dot(placed(series.line)[0], 2.5, series.key.pen);
  } else {
    drawing.line(placed(series.line), series.key.pen, 1.6);
  }
  for (const Mark& mark : series.marks) {
    drawing.dot({x(mark.at.x), y(mark.at.y)}, mark.radius, series.key.pen, mark.tip);
  }
}

}  // namespace

Chart draw(const BarChart& chart) {
  const bool grouped =
      std::ranges::any_of(chart.bars, [](const Bar& bar) { return !bar.group.empty(); });
  const double pitch = grouped ? 16 : 24;
  constexpr double heading = 24;
  const double left = names_width(chart.bars);
  const Scale scale = bar_scale(chart, left);
  double bottom = 0;
  for (const Bar& bar : chart.bars) {
    bottom += pitch + (bar.group.empty() ? 0 : heading);
  }
  Drawing drawing;
  draw_x_axis(drawing, scale, 0, bottom, chart.format);
  double y = -pitch / 2;
  for (const Bar& bar : chart.bars) {
    if (!bar.group.empty()) {
      drawing.label({0, (y += heading) + 2}, {bar.group, Anchor::start, chart_width - 40, true});
    }
    y += pitch;
    drawing.label({left - pad, y}, {bar.key.name, Anchor::end, left - 2 * pad + 0.1});
    const double end = draw_bar(drawing, bar, chart.kind, scale, y);
    drawing.label({end + pad, y}, {bar.figure, Anchor::start, chart_width - end - pad, bar.bold});
  }
  return drawing.finish(chart.title, chart.caption,
                        draw_legend(drawing, chart.legend, bottom + axis_height, false));
}

Chart draw_ridges(std::string title, std::string caption, const std::vector<Ridge>& ridges) {
  constexpr int bins = 72;
  constexpr double pitch = 40;
  Range range;
  for (const Ridge& ridge : ridges) {
    range.add(ridge.sorted_ms.front());
    range.add(ridge.sorted_ms.back());
  }
  const Scale scale = range.padded(names_width(ridges), chart_width - 4 * pad);
  const double bin_width = (scale.to() - scale.from()) / bins;
  Drawing drawing;
  const double bottom = pitch * static_cast<double>(ridges.size());
  draw_x_axis(drawing, scale, 0, bottom, tick_duration);
  double base = 0;
  for (const Ridge& ridge : ridges) {
    base += pitch;
    std::vector<double> counts(bins);
    for (const double time_ms : ridge.sorted_ms) {
      ++counts[std::min(static_cast<int>((scale(time_ms) - scale.from()) / bin_width), bins - 1)];
    }
    const double tallest = std::ranges::max(counts);
    std::vector<Point> outline = {{scale.from(), base}};
    for (int bin = 0; bin < bins; ++bin) {
      // A lone straggler must still show.
      const double height =
          counts[bin] == 0 ? 0 : std::max(1.5, (pitch - pad) * counts[bin] / tallest);
      outline.push_back({scale.from() + bin * bin_width, base - height});
      outline.push_back({scale.from() + (bin + 1) * bin_width, base - height});
    }
    outline.push_back({scale.to(), base});
    drawing.area(outline, ridge.key.pen);
    drawing.line({outline.front(), outline.back()}, {.opacity = 0.3});
    drawing.label({scale.from() - pad, base - pitch / 3},
                  {ridge.key.name, Anchor::end, scale.from() - 2 * pad + 0.1});
  }
  return drawing.finish(std::move(title), std::move(caption), bottom + axis_height);
}

Chart draw(const LineChart& chart) {
  constexpr double left = 60;
  constexpr double right = chart_width - 3 * pad;
  constexpr double bottom = 210;
  Range xs;
  Range ys;
  std::vector<Key> keys;
  for (const Series& series : chart.series) {
    keys.push_back(series.key);
    for (const auto* points : {&series.line, &series.below, &series.above}) {
      for (const Point& point : *points) {
        xs.add(point.x);
        ys.add(point.y);
      }
    }
    for (const Mark& mark : series.marks) {
      xs.add(mark.at.x);
      ys.add(mark.at.y);
    }
  }
  const Scale x = chart.logarithmic_x ? xs.padded(left, right)
                                      : Scale::linear(0, std::ceil(xs.most), left, right);
  const Scale y = ys.padded(bottom, pad);
  Drawing drawing;
  draw_y_axis(drawing, y, left, right, chart.y_format);
  draw_x_axis(drawing, x, chart.dividers.empty() ? pad : bottom - 4, bottom, tick_number);
  for (const double divider : chart.dividers) {
    drawing.line({{x(divider), pad}, {x(divider), bottom}}, {.opacity = 0.25, .dashes = "2 3"});
  }
  for (const Series& series : chart.series) {
    draw_series(drawing, series, x, y);
  }
  drawing.label({(left + right) / 2, bottom + axis_height + pad}, {chart.x_title, Anchor::middle});
  return drawing.finish(chart.title, chart.caption,
                        draw_legend(drawing, keys, bottom + axis_height + 3 * pad, true));
}

}  // namespace runoff::charts
