// Stored results, through every report and the regression gate. Changed bytes seldom leave valid
// JSON, so an input is a list of edits to a whole document instead.
#include "fuzz/seeded.h"
#include "race/compare/gate.h"
#include "race/made_up_result.h"
#include "report/formats/formats.h"
#include "report/pages.h"
#include "report/terminal.h"
#include "result/json.h"

namespace runoff {
namespace {

std::vector<Document> whole_documents() {
  Result race = made_up_result({{"a", 10}, {"b", 20}});
  for (Contestant& row : race.contestants) {
    row.heats.resize(1);
    row.heats[0].model = row.heats[0].end_to_end = {{{1, 2}, {3}}, {0, 1}};
    row.heats[0].stages = {{1, 1, 1, 1}};
    row.placement = Placement{{{"cpu", {{"Conv", 2}}}}};
    row.agreement = Agreement{1, {{"top1", "", 1}}, 0.9, {{"x", 0, "y"}}, 1, {{"top1", "", 1}}};
  }
  race = concluded(race);
  race.command = {"runoff", "bench"};
  Result loaded = race;
  const Latency latency = race.contestants[0].latency_ms.value();
  loaded.capacity = {.rate = 5,
                     .parity = {{"a"}},
                     .points = {{.name = "a", .trials = {{{1}, {1}, {1}}}, .latency_ms = latency}},
                     .findings = {{.rate = 1, .latency_ms = latency}}};
  loaded.verdict.point = 0;
  const Breakdown breakdown{.call_ms = 1,
                            .nodes = {{"n", "Conv", "y", Fate::timed, 1}},
                            .operators = {{"Conv", false, 1, 1, Fate::timed, 1}}};
  return {Document::parse(result_json(race)), Document::parse(result_json(loaded)),
          Document::parse(profile_json({race, "", {{1, 1, breakdown}, {}}}))};
}

void list_values(Document& value, std::vector<Document*>& values) {
  values.push_back(&value);
  if (value.is_structured()) {
    for (Document& member : value) {
      list_values(member, values);
    }
  }
}

// Three bytes for each edit: which value, and what takes its place.
std::string edited(Document document, std::string_view edits) {
  static const Document replacements = Document::parse(
      R"([null, 0, -1, 1e308, 1e-320, 1e15, 0.5, true, false, "", "a", "cuda", "end-to-end", "failed",
          "unavailable", "<&\n", [], [[]], [[0]], [{}], {}, {"p50": 0}, {"p50": 1e308}])");
  for (; edits.size() >= 3; edits.remove_prefix(3)) {
    const auto byte = [&](size_t at) { return size_t{static_cast<unsigned char>(edits[at])}; };
    std::vector<Document*> values;
    list_values(document, values);
    *values[(byte(0) * 256 + byte(1)) % values.size()] =
        replacements[byte(2) % replacements.size()];
  }
  return compact_json(document);
}

void render(const std::vector<StoredResult>& results) {
  const Report report{report_page(results, Statistic::mean), &results};
  const std::string html = to_html(report);
  require(!contains(html, "<&") && !contains(html, "nan,") && !contains(html, "=\"nan") &&
          !contains(html, "=\"inf"));
  require(!(to_markdown(report) + to_latex(report) + to_csv(report)).empty());
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  return {"0", "1", "2"};
}

void fuzz(Bytes input) {
  constexpr size_t most_bytes = 16;
  static const std::vector<Document> documents = whole_documents();
  static const StoredResult plain = parse_results(compact_json(documents[0]), "plain")[0];
  const std::string_view edits = as_text(input).substr(0, most_bytes);
  if (edits.empty()) {
    return;
  }
  const Document& document = documents[static_cast<unsigned char>(edits[0]) % documents.size()];
  std::vector<StoredResult> results = parse_results(edited(document, edits.substr(1)), "edited");
  render(results);
  render_result(results[0].result, {});
  if (results[0].is_race()) {
    regression_json({.pairs = compare_stored({plain}, results, std::nullopt)});
    regression_page({.pairs = compare_stored(results, {plain}, std::nullopt)});
  }
  results.push_back(plain);
  render(results);
}

}  // namespace runoff
