#include "workload/sheets/header.h"

#include <algorithm>
#include <map>
#include <set>

#include "workload/sheets/text_file.h"
#include "workload/table_cells.h"
#include "workload/text/unicode.h"

namespace runoff {
namespace {

constexpr size_t rows_searched = 100;

struct Candidate {
  CsvReader reader;
  // Better ones are greater.
  std::tuple<int64_t, bool, size_t> merit;
  bool follows_titles = false;
};

struct EarlyRow {
  CsvReader before;
  CsvRow row;
  size_t filled = 0;
};

std::vector<EarlyRow> early_rows(CsvReader reader) {
  std::vector<EarlyRow> rows;
  while (rows.size() < rows_searched) {
    EarlyRow next{reader};
    try {
      if (!reader.next_of_any_width(next.row)) {
        break;
      }
    } catch (const InputError&) {
      // A title may have quotes of its own. In the table, the fault is met again.
      reader = next.before;
      reader.pass_line();
      continue;
    }
    next.filled = std::ranges::count_if(
        next.row.cells, [](const std::string& cell) { return !trim(cell).empty(); });
    rows.push_back(std::move(next));
  }
  return rows;
}

std::optional<Candidate> best_header(const CsvReader& reader, const std::set<std::string>& wanted) {
  const std::vector<EarlyRow> rows = early_rows(reader);
  std::map<size_t, size_t> rows_of_width;
  size_t usual = 0;
  size_t fullest = 0;
  for (const EarlyRow& early : rows) {
    const size_t width = early.row.cells.size();
    ++rows_of_width[width];
    usual = std::pair(rows_of_width[width], width) > std::pair(rows_of_width[usual], usual) ? width
                                                                                            : usual;
    fullest = std::max(fullest, early.filled);
  }
  std::optional<Candidate> best;
  for (const EarlyRow& early : rows) {
    const int64_t found = std::ranges::count_if(
        early.row.cells, [&](const std::string& cell) { return wanted.contains(folded(cell)); });
    const bool is_wide = 2 * early.filled > std::min(usual, fullest);
    if (found == 0 && !(is_wide && early.row.cells.size() >= usual)) {
      continue;
    }
    // A title may name a column too, but does not fill its row. Nor does the header of one column
    // beside a data frame's index, so such a row ranks between those with a name and those without.
    const int64_t naming = is_wide ? 2 * found : early.row.cells.size() == usual ? 1 : 0;
    const auto merit = std::tuple(naming, is_wide && usual > 1, rows_of_width[usual]);
    if (!best || merit > best->merit) {
      best = Candidate{early.before, merit, &early != rows.data()};
    }
  }
  return best;
}

}  // namespace

std::string folded(std::string_view words) {
  return trim(unicode::normalized(as_utf8(words), unicode::Form::caseless));
}

Header find_header(std::string_view content, const std::string& name,
                   const std::vector<std::string>& wanted) {
  std::set<std::string> keys;
  std::ranges::transform(wanted, std::inserter(keys, keys.end()), folded);
  std::optional<Candidate> best;
  // A line break stands for a table of one column.
  for (const char separator : std::string_view("\t;,|\n")) {
    const std::optional<Candidate> found = best_header({content, name, separator}, keys);
    if (found && (!best || found->merit > best->merit)) {
      best = found;
    }
  }
  CsvRow row;
  if (!best || !best->reader.next(row)) {
    throw InputError(
        "{} holds no table; write the columns' names on one line, and a row on each "
        "line below",
        name);
  }
  Header header{best->reader, {}, row.line, best->follows_titles};
  for (const std::string& cell : row.cells) {
    header.titles.push_back(trim(as_utf8(cell)));
  }
  // As NumPy writes it.
  if (header.titles[0].starts_with("# ")) {
    header.titles[0].erase(0, 2);
  }
  return header;
}

std::optional<size_t> find_column(const std::vector<std::string>& titles, const std::string& name,
                                  const std::string& origin) {
  const bool is_exact = std::ranges::count(titles, name) != 0;
  const std::string key = folded(name);
  std::optional<size_t> found;
  for (size_t place = 0; place < titles.size(); ++place) {
    if (is_exact ? titles[place] == name : folded(titles[place]) == key) {
      if (found) {
        throw InputError("{}: columns {} and {} are both called \"{}\"; rename one", origin,
                         *found + 1, place + 1, one_line(name, 40));
      }
      found = place;
    }
  }
  return found;
}

size_t require_column(const std::vector<std::string>& titles, const std::string& name,
                      const std::string& origin, std::string_view role) {
  if (const std::optional<size_t> found = find_column(titles, name, origin)) {
    return *found;
  }
  const auto is_number = [](const std::string& title) { return parse_number(title).has_value(); };
  if (std::ranges::all_of(titles, is_number)) {
    throw InputError(
        "{} holds numbers where the columns' names should be; add a header that has "
        "\"{}\"",
        origin, one_line(name, 40));
  }
  throw InputError("{} has no column \"{}\", {}; it has {}", origin, one_line(name, 40), role,
                   one_line(join(titles, ", "), 200));
}

}  // namespace runoff
