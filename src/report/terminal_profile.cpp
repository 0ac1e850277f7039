#include "report/terminal_profile.h"

#include <algorithm>
#include <cmath>

#include "report/summary.h"

namespace runoff {
namespace {

constexpr size_t widest_heading = 22;
constexpr size_t widest_type = 28;
constexpr size_t widest_label = 48;
constexpr size_t narrowest_label = 18;
// Where room is short, a type gets this many columns fewer than a name.
constexpr size_t type_gives_way = 4;
// A median of fewer can be that of a disturbed call.
constexpr int64_t telling_calls = 5;

// A contestant that was profiled.
struct Side {
  std::string name;
  const Breakdown* breakdown;
  double unprofiled_ms;
};

struct Figure {
  Fate fate = Fate::timed;
  double time_ms = 0;
  bool has_fused = false;
};

struct Line {
  std::string label;
  std::string detail;
  // By side. One that has nothing of the kind is left out.
  std::map<size_t, Figure> figures;
  Tone tone = Tone::plain;
  bool has_shares = true;

  double longest_ms() const {
    double longest = 0;
    for (const auto& figure : figures) {
      longest = std::max(longest, figure.second.time_ms);
    }
    return longest;
  }
};

// Lines by key, in the order in which they were first asked for.
class Lines {
 public:
  Line& at(const std::vector<std::string>& key) {
    const auto [place, is_new] = places_.try_emplace(key, lines_.size());
    return is_new ? lines_.emplace_back() : lines_[place->second];
  }
  std::vector<Line> take() { return std::move(lines_); }

 private:
  std::map<std::vector<std::string>, size_t> places_;
  std::vector<Line> lines_;
};

struct Sheet {
  Column label;
  Column detail;
  std::vector<Side> sides;
  std::vector<Line> lines;
};

std::string type_label(const std::string& op_type, bool inserted) {
  return inserted ? "(" + op_type + ")" : op_type;
}

std::vector<Line> operator_lines(const std::vector<Side>& sides) {
  Lines lines;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const OperatorTime& type : sides[side].breakdown->operators) {
      const std::string label = type_label(type.op_type, type.inserted);
      Line& line = lines.at({label});
      line.label = label;
      if (line.detail.empty() && type.nodes > 0) {
        line.detail = std::to_string(type.nodes);
      }
      line.figures[side] = {type.fate, type.time_ms, type.has_fused};
    }
  }
  return lines.take();
}

std::vector<Line> node_lines(const std::vector<Side>& sides) {
  Lines lines;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const NodeTime& node : sides[side].breakdown->nodes) {
      Line& line = lines.at({node.op_type, node.name, node.output});
      line.label = node.name;
      line.detail = node.op_type;
      line.figures[side] = {node.fate, node.time_ms, node.has_fused};
    }
  }
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const StepTime& step : sides[side].breakdown->steps) {
      if (step.kind != StepKind::node) {
        const bool inserted = step.kind == StepKind::inserted;
        const std::string type = inserted ? type_label(step.op_type, true) : step.op_type + "?";
        Line& line = lines.at({type, step.name});
        line.label = step.name;
        line.detail = type;
        line.figures[side].time_ms += step.time_ms;
        line.figures[side].has_fused = !step.nodes.empty();
      }
    }
  }
  return lines.take();
}

void sort_by_time(std::vector<Line>& lines) {
  std::ranges::stable_sort(lines, std::greater(), &Line::longest_ms);
}

// One line takes the place of the rest, so that the columns still add up.
void keep_slowest(std::vector<Line>& lines, size_t top) {
  sort_by_time(lines);
  if (lines.size() <= top + 1) {
    return;
  }
  Line rest{.label = text("{} others", lines.size() - top)};
  for (const Line& line : std::span(lines).subspan(top)) {
    for (const auto& [side, figure] : line.figures) {
      if (figure.fate == Fate::timed) {
        rest.figures[side].time_ms += figure.time_ms;
      }
    }
  }
  lines.resize(top);
  lines.push_back(rest);
}

template <class TimeOf>
void add_total(Sheet& sheet, Line line, TimeOf time_of) {
  for (size_t side = 0; side < sheet.sides.size(); ++side) {
    line.figures[side].time_ms = time_of(sheet.sides[side]);
  }
  sheet.lines.push_back(std::move(line));
}

void add_profiled_call(Sheet& sheet) {
  add_total(sheet, {.label = "unattributed"},
            [](const Side& side) { return side.breakdown->unattributed_ms; });
  add_total(sheet, {.label = "profiled call", .tone = Tone::strong, .has_shares = false},
            [](const Side& side) { return side.breakdown->call_ms; });
}

Sheet operator_sheet(const std::vector<Side>& sides, std::optional<size_t> top) {
  Sheet sheet{{"by operator"}, {"nodes", Align::right}, sides, operator_lines(sides)};
  keep_slowest(sheet.lines, top.value_or(sheet.lines.size()));
  add_profiled_call(sheet);
  add_total(sheet, {.label = "profiler overhead", .has_shares = false},
            [](const Side& side) { return side.breakdown->call_ms - side.unprofiled_ms; });
  add_total(sheet, {.label = "unprofiled call", .tone = Tone::strong, .has_shares = false},
            [](const Side& side) { return side.unprofiled_ms; });
  return sheet;
}

Sheet node_sheet(const std::vector<Side>& sides, std::optional<size_t> top) {
  Sheet sheet{{"by node"}, {"type"}, sides, node_lines(sides)};
  if (top) {
    keep_slowest(sheet.lines, *top);
  }
  add_profiled_call(sheet);
  return sheet;
}

// Only a profiler that counts whole microseconds gives 0.
std::string time_text(double time_ms) {
  if (time_ms == 0) {
    return "<1 µs";
  }
  return (time_ms < 0 ? "-" : "") + format_duration_ms(std::abs(time_ms));
}

// The end of a name tells most.
std::string ending(const std::string& name, size_t columns) {
  std::string words = printable(name);
  std::ranges::replace(words, '\n', ' ');
  const size_t width = display_width(words);
  if (width <= columns) {
    return words;
  }
  size_t start = 0;
  for (size_t dropped = 0; dropped <= width - columns; ++dropped) {
    do {
      ++start;
    } while (start < words.size() && display_width(words.substr(start, 1)) == 0);
  }
  return "…" + words.substr(start);
}

struct Layout {
  // The sides that it shows.
  size_t first;
  size_t count;
  size_t label_columns;
  bool has_shares;
};

Table make_table(const Sheet& sheet, const Layout& layout) {
  std::vector<Column> columns = {sheet.label, sheet.detail};
  for (const Side& side : std::span(sheet.sides).subspan(layout.first, layout.count)) {
    columns.push_back({ending(side.name, widest_heading), Align::right});
    if (layout.has_shares) {
      columns.push_back({"", Align::right});
    }
  }
  Table table(columns);
  for (const Line& line : sheet.lines) {
    std::vector<Cell> cells = {
        {ending(line.label, layout.label_columns), line.tone},
        {one_line(line.detail, std::min(widest_type, layout.label_columns - type_gives_way)),
         Tone::faint}};
    for (size_t side = layout.first; side < layout.first + layout.count; ++side) {
      Cell time{"-", Tone::faint};
      Cell share{"", Tone::faint};
      if (const auto found = line.figures.find(side); found != line.figures.end()) {
        const Figure& figure = found->second;
        time.words = fate_name(figure.fate);
        if (figure.fate == Fate::timed) {
          time = {(figure.has_fused ? "*" : "") + time_text(figure.time_ms), line.tone};
          const double part = figure.time_ms / sheet.sides[side].breakdown->call_ms;
          share.words = line.has_shares && part >= 0.005 ? text("{:.0f}%", 100 * part) : "";
        }
      }
      cells.push_back(time);
      if (layout.has_shares) {
        cells.push_back(share);
      }
    }
    table.add(cells);
  }
  return table;
}

// Shares give way first, and then the labels' length. Nothing if even that is too wide.
std::optional<Table> fitted_table(const Sheet& sheet, size_t first, size_t count,
                                  const Style& style) {
  if (Table table = make_table(sheet, {first, count, widest_label, true});
      table.width() <= style.columns) {
    return table;
  }
  for (size_t label = widest_label; label >= narrowest_label; label -= 2) {
    if (Table table = make_table(sheet, {first, count, label, false});
        table.width() <= style.columns) {
      return table;
    }
  }
  return std::nullopt;
}

// Contestants that do not fit beside the others continue in a further table.
std::string render_sheet(const Sheet& sheet, const Style& style) {
  std::string out;
  for (size_t first = 0; first < sheet.sides.size();) {
    // Each side takes a gap and a time at least.
    constexpr size_t narrowest_side = 7;
    size_t count =
        std::clamp<size_t>(style.columns / narrowest_side, 1, sheet.sides.size() - first);
    std::optional<Table> table = fitted_table(sheet, first, count, style);
    while (!table && count > 1) {
      table = fitted_table(sheet, first, --count, style);
    }
    out += (table ? *table : make_table(sheet, {first, 1, narrowest_label, false})).render(style);
    out += "\n";
    first += count;
  }
  return out;
}

Table absent_table(const Profile& profile) {
  Table table({{""}, {""}});
  for (size_t index = 0; index < profile.rows.size(); ++index) {
    const Contestant& row = profile.context.contestants[index];
    const ProfiledRow& times = profile.rows[index];
    if (!times.breakdown) {
      const std::string call =
          times.unprofiled_ms ? text("a call takes {}, but ", time_text(*times.unprofiled_ms)) : "";
      table.add({{row.name},
                 {profile.status(index), row.status == Status::failed ? Tone::bad : Tone::faint}},
                {call + row.reason, Tone::faint});
    }
  }
  return table;
}

// Explains the marks that the sheets use.
std::vector<std::string> legend(const std::vector<Sheet>& sheets) {
  std::map<int, std::string> notes;
  for (const Sheet& sheet : sheets) {
    for (const Line& line : sheet.lines) {
      for (const auto& entry : line.figures) {
        if (entry.second.has_fused || entry.second.fate == Fate::fused) {
          notes[0] = "* includes the nodes that are fused into it.";
        } else if (entry.second.fate == Fate::no_step) {
          notes[1] = "no step: removed, a view, or fused without a trace.";
        } else if (entry.second.fate == Fate::folded) {
          notes[2] = "folded: follows from weights and shapes.";
        }
      }
      if (line.label.starts_with('(') || line.detail.starts_with('(')) {
        notes[3] = "(Type): inserted by the runtime.";
      } else if (line.detail.ends_with('?')) {
        notes[4] = "Type?: a step that could not be traced to its node.";
      }
    }
  }
  std::vector<std::string> sentences;
  sentences.reserve(notes.size());
  for (const auto& note : notes) {
    sentences.push_back(note.second);
  }
  return sentences;
}

std::vector<std::string> footnotes(const Profile& profile, const std::vector<Side>& sides) {
  std::vector<std::string> counts;
  std::vector<std::string> notes;
  bool thin = false;
  for (const Side& side : sides) {
    const Breakdown& breakdown = *side.breakdown;
    const std::string means = breakdown.samples < breakdown.calls
                                  ? text(", in {}", counted(breakdown.samples, "mean"))
                                  : "";
    counts.push_back(text("{} ({}{})", side.name, counted(breakdown.calls, "call"), means));
    thin = thin || breakdown.calls < telling_calls;
    if (breakdown.nodes.empty()) {
      notes.push_back(
          text("{} does not run the ONNX file, so it has no times by node.", side.name));
    }
  }
  const WorkloadRecord& workload = profile.context.workload;
  const bool chosen = !workload.synthetic_inputs && workload.samples > 1;
  notes.insert(notes.begin(), text("Medians after warm-up{}: {}.{}",
                                   chosen ? ", on " + profile.sample : "", list_in_words(counts),
                                   thin ? " So few are rough; raise --time or --runs." : ""));
  return notes;
}

std::vector<Side> sides_of(const Profile& profile) {
  std::vector<Side> sides;
  for (size_t index = 0; index < profile.rows.size(); ++index) {
    const ProfiledRow& row = profile.rows[index];
    if (row.breakdown) {
      sides.push_back({profile.context.contestants[index].name, &*row.breakdown,
                       row.unprofiled_ms.value_or(0)});
    }
  }
  return sides;
}

std::vector<Sheet> sheets_of(const std::vector<Side>& sides, std::optional<size_t> top) {
  std::vector<Side> with_nodes = sides;
  std::erase_if(with_nodes, [](const Side& side) { return side.breakdown->nodes.empty(); });
  return {operator_sheet(sides, top), node_sheet(with_nodes, top)};
}

}  // namespace

void add_profile_tables(const Profile& profile, Page& page) {
  constexpr size_t top = 15;
  const std::vector<Side> sides = sides_of(profile);
  const std::vector<Sheet> sheets = sheets_of(sides, top);
  for (const Sheet& sheet : sheets) {
    if (!sheet.sides.empty()) {
      page.add(make_table(sheet, {0, sheet.sides.size(), widest_label, true}));
    }
  }
  if (const Table absent = absent_table(profile); !absent.rows().empty()) {
    page.add(absent);
  }
  if (!sides.empty()) {
    page.add_paragraphs(legend(sheets), Tone::faint);
    page.add_paragraphs(footnotes(profile, sides), Tone::faint);
  }
}

std::string render_profile(const Profile& profile, std::optional<size_t> top, const Style& style) {
  const std::vector<Side> sides = sides_of(profile);
  const std::vector<Sheet> sheets = sheets_of(sides, top);
  std::string out = style.banner(heading_fields(profile.context)) + "\n";
  for (const Sheet& sheet : sheets) {
    out += render_sheet(sheet, style);
  }
  if (const Table absent = absent_table(profile); !absent.rows().empty()) {
    out += absent.render(style) + "\n";
  }
  if (sides.empty()) {
    out += style.paragraph("Nobody could be profiled.", Tone::strong);
  } else {
    if (const std::vector<std::string> marks = legend(sheets); !marks.empty()) {
      out += style.paragraph(join(marks, " "), Tone::faint);
    }
    for (const std::string& note : footnotes(profile, sides)) {
      out += style.paragraph(note, Tone::faint);
    }
  }
  return out + style.warnings(profile.context.warnings);
}

}  // namespace runoff
