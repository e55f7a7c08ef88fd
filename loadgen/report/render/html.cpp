#include <fmt/format.h>

#include "loadgen/base/text.h"
#include "loadgen/report/render/page.h"
#include "loadgen/report/render/svg.h"

namespace eleventh::loadgen {
namespace {

constexpr std::string_view kStyle = R"css(
:root { color-scheme: light dark; --ink: #1d2430; --soft: #5d6878; --line: #dfe3ea; --paper: #fff; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e7eaf0; --soft: #9aa5b5; --line: #333b48; --paper: #161b22; }
}
.good { --tone: #1b9476; } .bad { --tone: #d1403f; } .warning { --tone: #e59a12; } .neutral { --tone: #3f73c9; }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 904px; margin: 28px auto; padding: 0 20px; overflow-wrap: anywhere; }
header { border-left: 5px solid var(--tone); padding-left: 14px; }
header p, footer { color: var(--soft); font-size: 13px; margin: 0; }
footer { margin-top: 20px; }
h1 { font-size: 23px; line-height: 1.25; margin: 2px 0 0; }
dl { display: grid; grid-template-columns: 7em 1fr; gap: 3px 12px; margin: 18px 0; }
dt { color: var(--soft); } dd { margin: 0; }
table { border-collapse: collapse; margin: 18px 0; font-variant-numeric: tabular-nums; }
th, td { text-align: right; padding: 3px 0 3px 26px; border-bottom: 1px solid var(--line); }
th { color: var(--soft); font-weight: normal; }
tr > :first-child { text-align: left; padding-left: 0; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)); gap: 0 24px; }
figure { margin: 10px 0; }
figcaption { font-weight: 600; margin-bottom: 6px; }
figcaption span { font-weight: normal; font-size: 13px; margin-left: 12px; white-space: nowrap; }
figcaption span::before { content: ""; display: inline-block; width: 9px; height: 9px; margin-right: 5px;
                          background: var(--tone); }
svg { width: 100%; } text { font-size: 11px; fill: var(--soft); }
rect, circle { fill: var(--tone); } polyline { fill: none; stroke: var(--tone); stroke-width: 2; }
.band { opacity: .45; } .station rect { fill: var(--paper); stroke: var(--tone); stroke-width: 2; }
.station text { font-size: 13px; fill: var(--ink); }
.grid { stroke: var(--line); } .cap { stroke: var(--soft); stroke-dasharray: 4 3; }
)css";

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escape_markup(text));
}

std::string list_of(const std::vector<Row>& rows) {
  std::string html;
  for (const Row& row : rows) {
    html += element("dt", row.label) + element("dd", row.text) + '\n';
  }
  return rows.empty() ? "" : "<dl>" + html + "</dl>\n";
}

std::string html_table_of(const std::vector<std::vector<std::string>>& table) {
  std::string html;
  for (const auto& row : table) {
    const std::string_view tag = html.empty() ? "th" : "td";
    html += "<tr>";
    for (const std::string& cell : row) {
      html += element(tag, cell);
    }
    html += "</tr>\n";
  }
  return table.empty() ? "" : "<table>" + html + "</table>\n";
}

std::string figure(std::string_view title, const std::vector<Chart::Line>& legend, const std::string& svg) {
  std::string caption = escape_markup(title);
  for (const Chart::Line& line : legend) {
    caption += fmt::format(R"( <span class="{}">{}</span>)", class_of(line.tone), escape_markup(line.name));
  }
  return fmt::format("<figure><figcaption>{}</figcaption>{}</figure>\n", caption, svg);
}

}  // namespace

std::string to_html(const Page& page) {
  std::string html = fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{}
<style>{}</style>
<header class="{}">{}{}</header>
)",
                                 element("title", page.subject), kStyle, class_of(page.tone),
                                 element("p", page.subject), element("h1", page.headline));
  if (!page.route.empty()) {
    html += figure("Connections", {}, to_svg(page.route));
  }
  html += list_of(page.evidence) + html_table_of(page.table) + list_of(page.advice);
  if (!page.timeline.empty()) {
    html += figure("Users", {{"served", Tone::kGood}, {"waiting", Tone::kWarning}, {"refused", Tone::kBad}},
                   to_svg(page.timeline));
  }
  html += "<div class=\"charts\">\n";
  for (const Chart& chart : page.charts) {
    html += figure(chart.title, chart.lines, to_svg(chart));
  }
  return html + "</div>\n<footer>eleventh-loadgen " ELEVENTH_VERSION "</footer>\n</html>\n";
}

}  // namespace eleventh::loadgen
