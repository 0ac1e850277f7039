// The report on many machines and models.
#include <algorithm>
#include <set>
#include <utility>

#include "report/charts/palette.h"
#include "report/charts/plots.h"
#include "report/grid.h"
#include "report/pages.h"
#include "report/terminal.h"
#include "report/timing_tables.h"

namespace runoff {
namespace {

constexpr std::array statistic_names{"mean", "percentiles", "p50", "p95", "p99"};

const char* name_of(Statistic statistic) {
  return statistic_names.at(static_cast<size_t>(statistic));
}

// The one that ranks the cells, and is drawn.
Statistic leading(Statistic statistic) {
  return statistic == Statistic::percentiles ? Statistic::p50 : statistic;
}

double figure_of(const Latency& latency, Statistic statistic) {
  const std::array figures{latency.mean, latency.p50, latency.p50, latency.p95, latency.p99};
  return figures.at(static_cast<size_t>(statistic));
}

// "21.4 ± 0.3 ms".
std::string mean_text(const Latency& latency) {
  std::string mean = format_duration_ms(latency.mean);
  const size_t gap = mean.find(' ');
  if (!latency.stddev || gap == std::string::npos) {
    return mean;
  }
  static const std::map<std::string, double> units_ms = {
      {" s", 1e3}, {" ms", 1}, {" µs", 1e-3}, {" ns", 1e-6}};
  const double deviation = *latency.stddev / units_ms.at(mean.substr(gap));
  size_t decimals = contains(mean, ".") ? gap - mean.find('.') - 1 : 0;
  while (decimals < 3 && deviation > 0 && deviation * std::pow(10, decimals) < 0.95) {
    ++decimals;
  }
  return mean.insert(gap, text(" ± {:.{}f}", deviation, decimals));
}

std::string times_text(const Latency& latency, Statistic statistic) {
  const auto one = [&](Statistic which) {
    return percentile_cell(latency, name_of(which), figure_of(latency, which)).words;
  };
  if (statistic == Statistic::percentiles) {
    return join({one(Statistic::p50), one(Statistic::p95), one(Statistic::p99)}, " / ");
  }
  return statistic == Statistic::mean ? mean_text(latency) : one(statistic);
}

std::string qualifier(const Contestant& row, const Result& result) {
  const std::string& own = result.workload.precision;
  const bool is_lower = !own.empty() && row.precision != own && !contains(row.name, row.precision);
  return (row.status == Status::inconclusive ? " ?" : "") +
         (is_lower ? " (" + row.precision + ")" : "");
}

// Among those that may win.
const Contestant* best_of(const GridRow& row, const Grid& grid, Statistic statistic) {
  const Contestant* best = nullptr;
  double least = HUGE_VAL;
  for (const auto& [column, cell] : row.cells) {
    const std::optional<Latency>& latency = cell->latency_at(grid.boundary);
    if (latency && cell->may_run() && cell->precision_allowed &&
        std::ranges::count(row.result->verdict.ruled_out, cell->name, &Shortfall::name) == 0 &&
        figure_of(*latency, leading(statistic)) < least) {
      least = figure_of(*latency, leading(statistic));
      best = cell;
    }
  }
  return best;
}

Cell grid_cell(const Contestant* cell, const GridRow& row, const Grid& grid, Statistic statistic) {
  if (cell == nullptr) {
    return {"-", Tone::faint};
  }
  if (cell->status == Status::unavailable) {
    const bool is_elsewhere = cell->device != row.device && cell->runs_here();
    return {is_elsewhere ? text("absent ({})", cell->device) : "absent", Tone::faint};
  }
  const std::optional<Latency>& latency = cell->latency_at(grid.boundary);
  if (!latency || !cell->may_run()) {
    return {cell->may_run() ? "not timed" : status_name(cell->status), Tone::bad};
  }
  const bool is_bound = grid.boundary == Boundary::model && cell->includes_transport();
  return {(is_bound ? "≤" : "") + times_text(*latency, statistic) + qualifier(*cell, *row.result),
          cell == best_of(row, grid, statistic) ? Tone::strong : Tone::plain};
}

// The race's own choice, which rests on paired rounds and not on the figures shown.
std::string choice_text(const GridRow& row) {
  const Verdict& verdict = row.result->verdict;
  const std::string winner = verdict.by_device.contains(row.device)
                                 ? verdict.by_device.at(row.device)
                                 : verdict.winner.value_or("");
  for (const auto& [column, cell] : row.cells) {
    if (cell->name == winner) {
      std::vector<std::string> doubts;
      if (verdict.winner == winner && !(verdict.undecided.empty() && verdict.tied.empty())) {
        doubts.emplace_back(verdict.undecided.empty() ? "tie" : "undecided");
      }
      if (cell->status == Status::inconclusive) {
        doubts.emplace_back("unproven");
      }
      return doubts.empty() ? column : text("{} ({})", column, join(doubts, ", "));
    }
  }
  return "-";
}

const Contestant* cell_at(const GridRow& row, const GridColumn& column) {
  return row.cells.contains(column.name) ? row.cells.at(column.name) : nullptr;
}

Table grid_table(const Grid& grid, Statistic statistic) {
  std::vector<Column> columns = {{"device"}};
  for (const GridColumn& column : grid.columns) {
    columns.push_back({column.name, Align::right});
  }
  columns.push_back({"verdict"});
  Table table(columns);
  for (const GridRow& row : grid.rows) {
    std::vector<Cell> cells = {{row.name + (row.result->partial ? " (partial)" : "")}};
    for (const GridColumn& column : grid.columns) {
      cells.push_back(grid_cell(cell_at(row, column), row, grid, statistic));
    }
    cells.push_back({choice_text(row)});
    table.add(cells);
  }
  return table;
}

std::string grid_legend(const Grid& grid, const Table& table, Statistic statistic) {
  const auto shows = [&](const char* mark) {
    return std::ranges::any_of(table.rows(), [&](const Table::Row& row) {
      return std::any_of(row.cells.begin() + 1, row.cells.end() - 1,
                         [&](const Cell& cell) { return contains(cell.words, mark); });
    });
  };
  const bool is_seeded = std::ranges::any_of(
      grid.races, [](const Result* race) { return race->workload.seeded_weights; });
  return text(
      "{}, {}. Bold: the lowest that may win.{}{}{}{}{}",
      statistic == Statistic::mean          ? "Mean ± standard deviation"
      : statistic == Statistic::percentiles ? "p50 / p95 / p99"
                                            : name_of(statistic),
      boundary_title(grid.boundary), shows("~") ? " ~ too few samples." : "",
      shows("?") ? " ? parity is inconclusive." : "", shows("≤") ? " ≤ a whole round trip." : "",
      is_seeded ? " The weights are seeded." : "",
      grid.absent_devices.empty() ? "" : " Absent: " + list_in_words(grid.absent_devices) + ".");
}

std::string grid_title(const Grid& grid) {
  return grid.shapes.empty() ? grid.model : text("{} at {}", grid.model, one_line(grid.shapes, 80));
}

void add_grid_chart(const Grid& grid, Statistic statistic, Page& page) {
  charts::BarChart chart{
      .title = grid_title(grid),
      .caption = text("The {}, {}, on a logarithmic scale. Shorter is better.",
                      name_of(leading(statistic)), boundary_title(grid.boundary)),
      .kind = charts::BarKind::logarithmic};
  for (const GridRow& row : grid.rows) {
    std::string group = row.name;
    for (const GridColumn& column : grid.columns) {
      const Contestant* cell = cell_at(row, column);
      if (cell != nullptr && cell->may_run() && cell->latency_at(grid.boundary)) {
        const double time_ms = figure_of(*cell->latency_at(grid.boundary), leading(statistic));
        chart.bars.push_back({.key = {column.name, charts::pen_among(grid.columns, column)},
                              .value = time_ms,
                              .figure = format_duration_ms(time_ms) + qualifier(*cell, *row.result),
                              .group = std::exchange(group, ""),
                              .bold = cell == best_of(row, grid, statistic)});
      }
    }
  }
  if (!chart.bars.empty()) {
    page.add(charts::draw(chart));
  }
}

std::string grid_verdict(const Grid& grid) {
  std::map<std::string, std::vector<std::string>> places;
  for (const GridRow& row : grid.rows) {
    places[choice_text(row)].push_back(row.name);
  }
  std::vector<std::string> parts;
  for (const auto& [choice, devices] : places) {
    const bool everywhere = places.size() == 1 && devices.size() > 1;
    parts.push_back(text("{} on {}", choice == "-" ? "nothing" : choice,
                         everywhere ? "every device" : list_in_words(devices)));
  }
  return text("{}: use {}.", grid_title(grid), parts.empty() ? "nothing" : join(parts, "; "));
}

void add_grid(const Grid& grid, Statistic statistic, Page& page) {
  page.add(Heading{grid_title(grid)});
  const Table table = grid_table(grid, statistic);
  page.add(table);
  page.add(Paragraph{grid_legend(grid, table, statistic), Tone::faint});
  page.add_paragraphs(grid.warnings, Tone::doubtful);
  page.add_paragraphs(ranking_changes(grid), Tone::plain);
  for (const GridRow& row : grid.rows) {
    for (const auto& [column, cell] : row.cells) {
      if (cell->status != Status::ok && cell->status != Status::unavailable) {
        page.add(Paragraph{text("{} on {}: {}", column, row.name, one_line(cell->reason, 400)),
                           Tone::faint});
      }
    }
  }
}

// With every version that it ran.
Table machines_table(const std::vector<StoredResult>& results) {
  Table table({{"machine"}, {"hardware"}, {"system"}, {"versions"}});
  std::vector<std::pair<std::vector<std::string>, std::set<std::string>>> machines;
  for (const StoredResult& stored : results) {
    const Result& result = stored.result;
    std::vector<std::string> hardware = result.machine.gpus;
    hardware.insert(hardware.begin(), describe_cpu(result.machine, result.cpu_features));
    if (result.method.threads > 0) {
      hardware.insert(hardware.begin() + 1, counted(result.method.threads, "thread"));
    }
    const std::vector<std::string> identity = {result.machine_name(), join(hardware, ", "),
                                               result.machine.system};
    auto found =
        std::ranges::find_if(machines, [&](const auto& one) { return one.first == identity; });
    if (found == machines.end()) {
      found = machines.insert(machines.end(), {identity, {}});
    }
    for (const Contestant& row : result.contestants) {
      if (!row.version.empty()) {
        found->second.insert(text("{} {}", row.runtime, row.version));
      }
    }
    if (!result.machine.gpu_driver.empty()) {
      found->second.insert("GPU driver " + result.machine.gpu_driver);
    }
  }
  for (const auto& [identity, versions] : machines) {
    table.add({{identity[0]},
               {identity[1]},
               {identity[2]},
               {join({versions.begin(), versions.end()}, ", ")}});
  }
  return table;
}

void add_details(const std::vector<StoredResult>& results, Page& page) {
  const auto title_of = [](const Result& result) {
    return text("{} on {}", result.model_name(), result.machine_name());
  };
  for (const StoredResult& stored : results) {
    if (!stored.is_race()) {
      const char* kind = stored.profile           ? "Profile"
                         : stored.result.capacity ? "Throughput"
                                                  : "Parity";
      page.add(Heading{text("{} of {}", kind, title_of(stored.result))});
      add_own_section(stored, page);
    }
  }
  page.add(Heading{"Machines"});
  page.add(machines_table(results));
  page.add(Heading{"Each run"});
  for (const StoredResult& stored : results) {
    const Result& result = stored.result;
    page.add(
        Paragraph{text("{}{}. {}", title_of(result),
                       result.created.empty() ? "" : ", " + result.created, result.verdict.text)});
    page.add_paragraphs(result.warnings, Tone::doubtful);
    if (!result.command.empty()) {
      page.add(Code{repeat_command(result.command)});
    }
  }
}

}  // namespace

Statistic parse_statistic(const std::string& name) {
  const auto* found = std::ranges::find(statistic_names, name);
  if (found == statistic_names.end()) {
    throw InputError("--statistic takes mean, percentiles, p50, p95 or p99, not \"{}\"", name);
  }
  return static_cast<Statistic>(found - statistic_names.begin());
}

Page overview_page(const std::vector<StoredResult>& results, Statistic statistic, bool brief) {
  const std::vector<Grid> grids = arrange_grids(results);
  std::set<std::string> machines;
  std::set<std::string> models;
  std::set<std::string> suites;
  int64_t warned = 0;
  for (const StoredResult& stored : results) {
    machines.insert(stored.result.machine_name());
    models.insert(stored.result.model_name());
    suites.insert(stored.result.suite.name);
    warned += stored.result.warnings.empty() ? 0 : 1;
    // A file may give the median alone.
    for (const Contestant& row : stored.result.contestants) {
      for (const auto* latency : {&row.latency_ms, &row.end_to_end_ms}) {
        statistic =
            *latency && std::isnan(figure_of(**latency, statistic)) ? Statistic::p50 : statistic;
      }
    }
  }
  const std::string extent = text("{} on {}", counted(std::ssize(models), "model"),
                                  counted(std::ssize(machines), "machine"));
  const bool is_suite = suites.size() == 1 && !suites.begin()->empty();
  Page page{is_suite ? text("{}: {}", *suites.begin(), extent) : extent,
            "Each row is one race on one machine. Times are never pooled across machines."};
  for (const Grid& grid : grids) {
    page.add(Paragraph{grid_verdict(grid), Tone::strong});
  }
  if (warned > 0) {
    page.add(
        Paragraph{text("Warnings came with {} of {}; {} them under Each run.", warned,
                       counted(std::ssize(results), "result"), brief ? "a report lists" : "read"),
                  Tone::doubtful});
  }
  for (const Grid& grid : grids) {
    add_grid(grid, statistic, page);
  }
  if (!brief) {
    if (!grids.empty()) {
      page.add(Heading{"Charts"});
    }
    for (const Grid& grid : grids) {
      add_grid_chart(grid, statistic, page);
    }
    add_details(results, page);
  }
  return page;
}

}  // namespace runoff
