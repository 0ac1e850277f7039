// One line for each contestant, point of a load or operator type, as RFC 4180 has it.
#include <algorithm>

#include "report/formats/formats.h"

namespace runoff {
namespace {

constexpr double no_figure = std::numeric_limits<double>::quiet_NaN();

class Record {
 public:
  void add(const std::string& column, const std::string& words) {
    fields_.emplace_back(column, csv_text(words));
  }
  void add(const std::string& column, std::optional<double> number) {
    fields_.emplace_back(column, number && !std::isnan(*number) ? text("{}", *number) : "");
  }
  void add_flag(const std::string& column, bool holds) { add(column, holds ? "true" : "false"); }
  void add_latency(const std::string& prefix, const std::optional<Latency>& measured) {
    using Figure = std::pair<const char*, double Latency::*>;
    for (const auto& [name, figure] :
         {Figure("p50", &Latency::p50), Figure("p95", &Latency::p95), Figure("p99", &Latency::p99),
          Figure("mean", &Latency::mean)}) {
      add(prefix + name + "_ms", measured ? *measured.*figure : no_figure);
    }
    add(prefix + "stddev_ms", measured ? measured->stddev : std::nullopt);
    add(prefix + "count",
        measured && measured->count > 0 ? static_cast<double>(measured->count) : no_figure);
  }

  const std::vector<std::pair<std::string, std::string>>& fields() const { return fields_; }

 private:
  std::vector<std::pair<std::string, std::string>> fields_;
};

Record identity_line(const Result& result, const Contestant& row) {
  Record line;
  line.add("machine", result.machine_name());
  line.add("cpu", result.machine.cpu);
  line.add("model", result.model_name());
  line.add("inputs", result.workload.shapes_text());
  line.add("sha256", result.workload.sha256);
  line.add_flag("seeded_weights", result.workload.seeded_weights);
  line.add("created", result.created);
  line.add("name", row.name);
  line.add("runtime", row.runtime);
  line.add("version", row.version);
  line.add("device", row.device);
  line.add("precision", row.precision);
  line.add("threads", row.threads > 0 ? std::to_string(row.threads) : "");
  return line;
}

void add_race_line(const Result& result, const Contestant& row, std::vector<Record>& lines) {
  Record& line = lines.emplace_back(identity_line(result, row));
  line.add("status", status_name(row.status));
  line.add("reason", row.reason);
  line.add("parity_error", row.parity_error);
  line.add("boundary", boundary_name(result.method.boundary));
  line.add_flag("winner", result.verdict.winner == row.name);
  line.add_flag("tied", std::ranges::count(result.verdict.tied, row.name) != 0);
  line.add_flag("lead_undecided", !result.verdict.undecided.empty());
  line.add_flag("partial", result.partial);
  line.add_latency("", row.latency_ms);
  line.add_latency("end_to_end_", row.end_to_end_ms);
  line.add("cold_start_ms", row.cold_start ? row.cold_start->total_ms() : no_figure);
  line.add("peak_rss_mb", row.cold_start ? row.peak_rss_mb : no_figure);
  line.add("disk_mb", row.disk_mb);
}

void add_load_lines(const Result& result, const Contestant& row, std::vector<Record>& lines) {
  const Capacity& capacity = *result.capacity;
  for (size_t index = 0; index < capacity.points.size(); ++index) {
    const LoadPoint& point = capacity.points[index];
    if (point.name != row.name) {
      continue;
    }
    Record& line = lines.emplace_back(identity_line(result, row));
    line.add("status", status_name(point.status));
    line.add("reason", point.reason);
    line.add_flag("winner", result.verdict.point == index);
    line.add("batch", std::to_string(point.batch));
    line.add("concurrency", point.concurrency);
    line.add("instances", point.layout.threads > 0 ? point.layout.instances : no_figure);
    line.add("instance_threads", point.layout.threads > 0 ? point.layout.threads : no_figure);
    line.add_flag("throughput_mode", point.layout.throughput_mode);
    line.add("rate", capacity.rate);
    line.add("items_per_s", point.latency_ms ? point.items_per_s : no_figure);
    line.add_latency("load_", point.latency_ms);
    line.add("misses", std::to_string(point.misses));
    line.add("cold_start_ms", point.cold_start_ms);
    line.add("peak_rss_mb", point.peak_rss_mb);
  }
}

void add_lines_of(const StoredResult& stored, size_t index, std::vector<Record>& lines) {
  const Contestant& row = stored.result.contestants[index];
  const size_t before = lines.size();
  if (stored.profile && stored.profile->rows[index].breakdown) {
    for (const OperatorTime& type : stored.profile->rows[index].breakdown->operators) {
      Record& line = lines.emplace_back(identity_line(stored.result, row));
      line.add("op_type", type.op_type);
      line.add_flag("inserted", type.inserted);
      line.add("operator_ms", type.fate == Fate::timed ? type.time_ms : no_figure);
    }
  } else if (stored.result.capacity) {
    add_load_lines(stored.result, row, lines);
  }
  if (lines.size() == before) {
    add_race_line(stored.result, row, lines);
  }
}

void add_table_lines(const Page& page, std::vector<Record>& lines) {
  std::string section;
  for (const Block& block : page.blocks) {
    if (const auto* heading = std::get_if<Heading>(&block)) {
      section = heading->words;
    } else if (const auto* table = std::get_if<Table>(&block)) {
      for (const Table::Row& row : table->rows()) {
        Record& line = lines.emplace_back();
        line.add("section", section);
        for (size_t index = 0; index < row.cells.size(); ++index) {
          line.add(table->columns()[index].heading, row.cells[index].words);
        }
        line.add("note", row.rest.words);
      }
    }
  }
}

std::string sheet_of(const std::vector<Record>& lines) {
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
  for (const Record& line : lines) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const auto& [column, field] : line.fields()) {
      const size_t place = std::ranges::find(columns, column) - columns.begin();
      if (place == columns.size()) {
        columns.push_back(column);
      }
      row.resize(columns.size());
      row[place] = field;
    }
  }
  std::string out = join(columns, ",") + "\r\n";
  for (std::vector<std::string>& row : rows) {
    row.resize(columns.size());
    out += join(row, ",") + "\r\n";
  }
  // Without the mark, Excel reads UTF-8 in the system's own code page.
  const bool is_ascii = std::ranges::all_of(out, [](unsigned char byte) { return byte < 0x80; });
  return is_ascii ? out : "\xEF\xBB\xBF" + out;
}

}  // namespace

// A spreadsheet takes text that starts with one of these for a formula, even in quotes.
std::string csv_text(const std::string& words) {
  std::string safe = printable(words);
  if (const std::string bare = trim(safe); !bare.empty() && contains("=+-@", bare.substr(0, 1))) {
    safe.insert(0, "'");
  }
  return safe.find_first_of(",;\"\n") == std::string::npos
             ? safe
             : "\"" + join(split(safe, '"'), "\"\"") + "\"";
}

std::string to_csv(const Report& report) {
  std::vector<Record> lines;
  if (report.results == nullptr) {
    add_table_lines(report.page, lines);
    return sheet_of(lines);
  }
  for (const StoredResult& stored : *report.results) {
    for (size_t row = 0; row < stored.result.contestants.size(); ++row) {
      add_lines_of(stored, row, lines);
    }
  }
  return sheet_of(lines);
}

}  // namespace runoff
