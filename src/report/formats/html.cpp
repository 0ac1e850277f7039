// One file that needs no network: its styles, its charts and its one script are inside.
#include <array>

#include "report/charts/svg.h"
#include "report/formats/formats.h"

namespace runoff {
namespace {

using charts::escape_markup;

constexpr const char* style_sheet = R"(
:root { color-scheme: light dark; --ink: #1c2026; --faint: #5b636e; --paper: #fff; --panel: #f3f5f8;
  --rule: #d9dde3; --good: #006b4e; --doubtful: #8a5a00; --bad: #b3400a; --accent: #0072b2 }
@media screen and (prefers-color-scheme: dark) { :root { --ink: #e4e7eb; --faint: #a0a8b3;
  --paper: #15181c; --panel: #20252b; --rule: #363c45; --good: #4fd1a5; --doubtful: #f0b84a;
  --bad: #ff9466; --accent: #56b4e9 } }
body { margin: 0; background: var(--paper); color: var(--ink); font: 15px/1.5 system-ui, sans-serif }
main { max-width: 62rem; margin: auto; padding: 1.5rem 1rem 3rem; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 1.6rem; line-height: 1.25 }
h2 { margin: 2.2rem 0 .6rem; padding-bottom: .2rem; border-bottom: 1px solid var(--rule);
  font-size: 1.15rem }
p { margin: .4rem 0 }
p.strong { margin: 1rem 0; padding: .8rem 1rem; border-left: 4px solid var(--accent);
  background: var(--panel); font-size: 1.1rem; font-weight: 500 }
p.doubtful { padding-left: .7rem; border-left: 3px solid var(--doubtful) }
p.faint, figcaption span { font-size: .85rem }
.faint, th[scope=col], figcaption span { color: var(--faint) }
.good { color: var(--good) } .doubtful { color: var(--doubtful) } .bad { color: var(--bad) }
pre { margin: .5rem 0; padding: .7rem 1rem; background: var(--panel); white-space: pre-wrap;
  user-select: all }
.table { margin: .9rem 0; overflow-x: auto }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--rule); font-weight: normal;
  text-align: left; vertical-align: top; white-space: nowrap }
tr > :first-child { position: sticky; left: 0; padding-left: 0; background: var(--paper) }
.right { text-align: right }
.long { min-width: 13rem; white-space: normal }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(25rem, 100%), 1fr));
  gap: 1.2rem 2.5rem; margin: 1.2rem 0 }
figure { max-width: 32rem; margin: 0 }
figcaption { margin-bottom: .4rem } figcaption span { display: block }
figcaption button { float: right; border: 1px solid var(--rule); border-radius: 4px; background: none;
  color: var(--faint); font-size: .75rem; cursor: pointer }
svg { width: 100%; height: auto; color: inherit } svg .paper { fill: none }
@media (max-width: 40rem) { tr > .long:first-child { min-width: 8rem } }
@media print { body { font-size: 11px } main { max-width: none; padding: 0 } button { display: none }
  .charts { grid-template-columns: 1fr 1fr } .table { overflow: visible }
  table { font-size: 9px } th, td { padding: 2px 5px; white-space: normal; overflow-wrap: normal }
  .long { min-width: 0; overflow-wrap: anywhere } figure, tr { break-inside: avoid }
  h2 { break-after: avoid } }
)";

// Without scripts the page lacks only these buttons.
constexpr const char* script = R"(
for (const figure of document.querySelectorAll("figure")) {
  const button = document.createElement("button");
  button.textContent = "Save SVG";
  button.onclick = () => {
    const markup = new XMLSerializer().serializeToString(figure.querySelector("svg"));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([markup], {type: "image/svg+xml"}));
    link.download = figure.querySelector("b").textContent + ".svg";
    link.click();
  };
  figure.firstElementChild.prepend(button);
}
)";

std::string class_attribute(Tone tone, std::vector<std::string> more = {}) {
  static constexpr std::array names{"", "strong", "faint", "good", "doubtful", "bad"};
  more.emplace_back(names.at(static_cast<size_t>(tone)));
  std::erase(more, "");
  return more.empty() ? "" : text(" class=\"{}\"", join(more, " "));
}

std::string html_cell(const char* tag, const std::string& attributes, const Cell& cell,
                      Align align) {
  constexpr size_t longest_unbroken = 30;
  const std::string words = escape_markup(cell.words);
  const bool is_long = display_width(cell.words) > longest_unbroken && align == Align::left;
  return text(
      "<{0}{1}{2}>{3}</{0}>", tag, attributes,
      class_attribute(cell.tone, {align == Align::right ? "right" : "", is_long ? "long" : ""}),
      cell.tone == Tone::strong ? "<b>" + words + "</b>" : words);
}

std::string html_table(const Table& table) {
  const std::vector<Column>& columns = table.columns();
  std::string out = "<div class=\"table\" tabindex=\"0\"><table>\n";
  if (table.has_headings()) {
    out += "<thead><tr>";
    for (const Column& column : columns) {
      out += html_cell("th", " scope=\"col\"", {column.heading}, column.align);
    }
    out += "</tr></thead>\n";
  }
  for (const Table::Row& row : table.rows()) {
    out += "<tr>";
    for (size_t index = 0; index < row.cells.size(); ++index) {
      out += html_cell(index == 0 ? "th" : "td", index == 0 ? " scope=\"row\"" : "",
                       row.cells[index], columns[index].align);
    }
    if (const size_t left = columns.size() - row.cells.size();
        left > 0 || !row.rest.words.empty()) {
      out += html_cell("td", left > 1 ? text(" colspan=\"{}\"", left) : "", row.rest, Align::left);
    }
    out += "</tr>\n";
  }
  return out + "</table></div>\n";
}

std::string html_block(const Block& block) {
  if (const auto* heading = std::get_if<Heading>(&block)) {
    return text("<h2>{}</h2>\n", escape_markup(heading->words));
  }
  if (const auto* paragraph = std::get_if<Paragraph>(&block)) {
    return text("<p{}>{}</p>\n", class_attribute(paragraph->tone), escape_markup(paragraph->words));
  }
  if (const auto* code = std::get_if<Code>(&block)) {
    return text("<pre>{}</pre>\n", escape_markup(code->words));
  }
  if (const auto* chart = std::get_if<Chart>(&block)) {
    return text("<figure><figcaption><b>{}</b><span>{}</span></figcaption>{}</figure>\n",
                escape_markup(chart->title), escape_markup(chart->caption), charts::svg_of(*chart));
  }
  return html_table(std::get<Table>(block));
}

}  // namespace

std::string to_html(const Report& report) {
  const Page& page = report.page;
  std::string body;
  bool among_charts = false;
  for (const Block& block : page.blocks) {
    if (among_charts != std::holds_alternative<Chart>(block)) {
      among_charts = !among_charts;
      body += among_charts ? "<div class=\"charts\">\n" : "</div>\n";
    }
    body += html_block(block);
  }
  return text(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{0}</title>
<style>{1}</style>
<main>
<h1>{0}</h1>
<p class="faint">{2}</p>
{3}{4}</main>
<script type="module">{5}</script>
</html>
)",
              escape_markup(page.title), style_sheet, escape_markup(page.subtitle), body,
              among_charts ? "</div>\n" : "", script);
}

}  // namespace runoff
