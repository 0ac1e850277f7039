// Finds a table's header below any titles, and its columns by their names.
#pragma once

#include <optional>

#include "workload/sheets/csv.h"

namespace runoff {

struct Header {
  // At the first row below it.
  CsvReader rows;
  // Trimmed, and in UTF-8.
  std::vector<std::string> titles;
  int64_t line = 0;
  bool follows_titles = false;
};

// It is the early row that holds most of the `wanted` names; failing that, the first that is as
// wide as the table.
Header find_header(std::string_view content, const std::string& name,
                   const std::vector<std::string>& wanted);

// For comparing names and categories: without blanks at the ends, case, or a choice of accents.
std::string folded(std::string_view words);
// In any case of letters, unless only the case tells two apart. Throws InputError, which starts
// with `origin`, if two have that name.
std::optional<size_t> find_column(const std::vector<std::string>& titles, const std::string& name,
                                  const std::string& origin);
// The same, and throws InputError if there is none. `role` says why it is needed.
size_t require_column(const std::vector<std::string>& titles, const std::string& name,
                      const std::string& origin, std::string_view role);

}  // namespace runoff
