#include "report/grid.h"

#include <algorithm>
#include <set>

#include "runtimes/spec.h"

namespace runoff {
namespace {

// A service is called from the machine's CPU, and belongs in that row.
std::string device_of(const Contestant& row) {
  return row.device == remote_device ? "cpu" : row.device;
}

// A default name holds the device, which the row tells here.
std::string column_of(const Contestant& row) {
  std::string name = row.name;
  const std::string suffix = "-" + row.device;
  const size_t at = name.find(suffix);
  const size_t end = at + suffix.size();
  const bool is_whole = at != std::string::npos && (end == name.size() || name[end] == '-');
  return is_whole && device_of(row) != "cpu" ? name.erase(at, suffix.size()) : name;
}

// An export's bytes differ with the exporter's version, and a copy may have another name.
bool belongs_in(const Result& result, const Grid& grid) {
  const std::string& sha256 = result.workload.sha256;
  const WorkloadRecord& first = grid.races[0]->workload;
  const bool is_copy = !sha256.empty() && sha256 == first.sha256 &&
                       result.workload.data_sha256 == first.data_sha256 &&
                       result.suite.model.empty();
  return result.workload.shapes_text() == grid.shapes &&
         (result.model_name() == grid.model || is_copy);
}

// Two races under one label stay apart.
std::string race_name(const Result& result, const Grid& grid) {
  size_t place = 0;
  size_t namesakes = 0;
  for (const Result* other : grid.races) {
    namesakes += other->machine_name() == result.machine_name() ? 1 : 0;
    place = other == &result ? namesakes : place;
  }
  return namesakes == 1 ? result.machine_name() : text("{} #{}", result.machine_name(), place);
}

void add_rows(const Result& result, Grid& grid) {
  std::vector<GridRow> rows;
  for (const Contestant& row : result.contestants) {
    auto found = std::ranges::find(rows, device_of(row), &GridRow::device);
    if (found == rows.end()) {
      found = rows.insert(rows.end(), {race_name(result, grid), &result, device_of(row)});
    }
    std::string column = column_of(row);
    while (!found->cells.emplace(column, &row).second) {
      column += "'";
    }
    if (std::ranges::count(grid.columns, column, &GridColumn::name) == 0) {
      grid.columns.push_back({column, row.runtime});
    }
  }
  const auto is_absent = [](const GridRow& row) {
    return std::ranges::all_of(
        row.cells, [](const auto& cell) { return cell.second->status == Status::unavailable; });
  };
  std::ranges::stable_sort(rows, {}, is_absent);
  while (rows.size() > 1 && is_absent(rows.back())) {
    grid.absent_devices.push_back(text("{} on {}", rows.back().device, rows.back().name));
    rows[0].cells.merge(rows.back().cells);
    rows.pop_back();
  }
  for (GridRow& row : rows) {
    row.name += rows.size() > 1 || row.device != "cpu" ? text(" ({})", row.device) : "";
    grid.rows.push_back(std::move(row));
  }
}

template <class Trait>
void warn_if_varied(Grid& grid, const char* what, Trait trait) {
  std::map<std::string, std::vector<std::string>> machines;
  for (const Result* race : grid.races) {
    machines[trait(*race)].push_back(race_name(*race, grid));
  }
  if (machines.size() < 2) {
    return;
  }
  std::vector<std::string> parts;
  parts.reserve(machines.size());
  for (const auto& [value, names] : machines) {
    parts.push_back(
        text("{} on {}", value.empty() ? "none" : one_line(value, 120), list_in_words(names)));
  }
  grid.warnings.push_back(text("The workloads differ in {}: {}.", what, join(parts, "; ")));
}

void warn_of_differences(Grid& grid) {
  warn_if_varied(grid, "the model's file",
                 [](const Result& race) { return race.workload.hash_text(); });
  warn_if_varied(grid, "precision", [](const Result& race) { return race.workload.precision; });
  warn_if_varied(grid, "their inputs",
                 [](const Result& race) { return race.workload.origin_text(); });
  warn_if_varied(grid, "processing",
                 [](const Result& race) { return race.workload.processing_text(); });
  warn_if_varied(grid, "the boundary that decides, so the table has the model alone",
                 [](const Result& race) { return boundary_name(race.method.boundary); });
}

// One model at two shapes is no surprise if every machine ran both.
void warn_of_shapes(std::vector<Grid>& grids) {
  const auto machines_of = [](const Grid& grid) {
    std::set<std::string> names;
    for (const Result* race : grid.races) {
      names.insert(race->machine_name());
    }
    return names;
  };
  for (Grid& grid : grids) {
    const auto other = std::ranges::find_if(grids, [&](const Grid& candidate) {
      return candidate.model == grid.model && machines_of(candidate) != machines_of(grid);
    });
    if (other != grids.end()) {
      grid.warnings.push_back(
          text("The workloads differ: {} ran at {} here and at {} in another table, not all on the "
               "same machines.",
               grid.model, grid.shapes, other->shapes));
    }
  }
}

// Where each of two columns is ahead. Only a decided lead counts.
std::array<std::vector<std::string>, 2> leads_of(const Grid& grid, const std::string& first,
                                                 const std::string& second) {
  std::array<std::vector<std::string>, 2> leads;
  for (const GridRow& row : grid.rows) {
    const auto is_timed = [&](const std::string& column) {
      return row.cells.contains(column) && row.cells.at(column)->latency_at(grid.boundary);
    };
    if (!is_timed(first) || !is_timed(second)) {
      continue;
    }
    const Comparison pair = find_comparison(row.result->comparisons_at(grid.boundary),
                                            row.cells.at(first)->name, row.cells.at(second)->name);
    if (pair.outcome == Outcome::faster || pair.outcome == Outcome::slower) {
      leads.at(pair.ratio < 1 ? 0 : 1)
          .push_back(text("{} ({:.2f}x)", row.name, std::max(pair.ratio, 1 / pair.ratio)));
    }
  }
  return leads;
}

}  // namespace

std::vector<Grid> arrange_grids(const std::vector<StoredResult>& results) {
  std::vector<Grid> grids;
  for (const StoredResult& stored : results) {
    if (!stored.is_race()) {
      continue;
    }
    const Result& result = stored.result;
    auto grid =
        std::ranges::find_if(grids, [&](const Grid& one) { return belongs_in(result, one); });
    if (grid == grids.end()) {
      grid = grids.insert(grids.end(), {result.model_name(), result.workload.shapes_text()});
    }
    grid->races.push_back(&result);
    grid->boundary = std::min(grid->boundary, result.method.boundary);
  }
  for (Grid& grid : grids) {
    for (const Result* race : grid.races) {
      add_rows(*race, grid);
    }
    warn_of_differences(grid);
  }
  warn_of_shapes(grids);
  return grids;
}

std::vector<std::string> ranking_changes(const Grid& grid) {
  std::vector<std::string> sentences;
  for (auto first = grid.columns.begin(); first != grid.columns.end(); ++first) {
    for (auto second = first + 1; second != grid.columns.end(); ++second) {
      const auto leads = leads_of(grid, first->name, second->name);
      if (leads[0].empty() || leads[1].empty()) {
        continue;
      }
      // The exceptions are the news.
      const size_t rarer = leads[0].size() < leads[1].size() ? 0 : 1;
      const std::vector<std::string>& usual = leads.at(1 - rarer);
      const std::array names{first->name, second->name};
      sentences.push_back(
          text("The ranking changes: {} is ahead of {} on {}, but behind it on {}.",
               names.at(rarer), names.at(1 - rarer), list_in_words(leads.at(rarer)),
               usual.size() > 3 ? text("{} other devices", usual.size()) : list_in_words(usual)));
    }
  }
  return sentences;
}

}  // namespace runoff
