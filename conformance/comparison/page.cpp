#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "conformance/comparison/comparison.h"
#include "conformance/comparison/style.h"
#include "conformance/profiles/catalog.h"
#include "support/escape.h"

namespace eleventh::conformance::comparison {
namespace {

using support::escape_markup;

constexpr std::string_view kLegend =
    "<p><b>same</b>: no case showed a difference from the rule. <b>differs</b> opens the smallest case that "
    "does. <b>unclear</b> opens the reason why there is no judgement. <b>&ndash;</b>: the subject has no "
    "such feature. <b>&dagger;</b>: it rests on what only the adapter can see.\n";

// Text between backticks is code.
std::string prose(std::string_view text) {
  std::string html;
  bool in_code = false;
  for (const char letter : escape_markup(text)) {
    if (letter == '`') {
      html += in_code ? "</code>" : "<code>";
      in_code = !in_code;
    } else {
      html += letter;
    }
  }
  return in_code ? html + "</code>" : html;
}

std::string paragraphs(const std::vector<std::string>& texts) {
  std::string html;
  for (const auto& text : texts) html += "<p>" + prose(text) + "\n";
  return html;
}

// "Flask 3.1" is "Flask" and "3.1".
std::pair<std::string, std::string> name_and_version(std::string_view subject) {
  for (auto space = subject.find(' '); space != std::string_view::npos;
       space = subject.find(' ', space + 1)) {
    if (subject.find_first_of("0123456789", space) == space + 1) {
      return {escape_markup(subject.substr(0, space)), escape_markup(subject.substr(space + 1))};
    }
  }
  return {escape_markup(subject), ""};
}

std::string case_html(const ShrunkCase& shrunk) {
  auto html = fmt::format("<p><b>{}</b><pre>{}</pre>", escape_markup(shrunk.message),
                          escape_markup(fmt::to_string(fmt::join(shrunk.app, "\n"))));
  html += "<table class=trace><tr><th>By the rule<th>Observed";
  for (const auto& row : shrunk.rows) {
    html += fmt::format("<tr{}><td>{}<td>{}", row.differs ? " class=differs" : "",
                        escape_markup(row.expected), escape_markup(row.observed));
  }
  return html + "</table>";
}

class Page {
 public:
  Page(const std::vector<Column>& columns, const Notes& notes) : columns_(columns), notes_(notes) {}

  std::string html() const {
    std::string links;
    std::string tables;
    for (const auto& profile : profiles()) {
      const auto shown = columns_with(profile);
      if (shown.empty()) continue;
      links += fmt::format(R"(<a href="#{0}">{0}</a> )", profile.name);
      tables += table(profile, shown);
    }
    auto page = fmt::format(R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{0}</title><style>{1}</style>
<h1>{0}</h1>
)",
                            escape_markup(notes_.title), kStyle);
    page += paragraphs(notes_.introduction);
    page += fmt::format(R"(<nav>{}<a href="#subjects">subjects</a></nav>)", links);
    return fmt::format("{}{}<h2>Rule by rule</h2>{}{}{}</html>\n", page, highlights(), kLegend, tables,
                       subjects());
  }

 private:
  using Indexes = std::vector<std::size_t>;

  const Result* find(std::size_t column, std::string_view rule) const {
    const auto& results = columns_[column].results;
    const auto found = results.find(rule);
    return found != results.end() ? &found->second : nullptr;
  }

  Indexes columns_with(const Profile& profile) const {
    Indexes shown;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const auto has = [&](const Rule& rule) {
        const auto* result = find(column, rule.id);
        return result != nullptr && result->standing != Standing::kAbsent;
      };
      if (std::ranges::any_of(profile.rules, has)) shown.push_back(column);
    }
    return shown;
  }

  static std::string opener(std::size_t column, std::string_view rule, std::string_view label) {
    return fmt::format(R"(<button popovertarget="{}.{}">{}</button>)", rule, column, label);
  }

  std::string cell(std::size_t column, const Rule& rule) const {
    const auto start = fmt::format(R"(<td data-subject="{}")", escape_markup(columns_[column].subject));
    const auto* result = find(column, rule.id);
    if (result == nullptr) return start + " class=absent>not run";
    if (result->standing == Standing::kSame)
      return fmt::format(R"({} title="{} cases">same)", start, result->cases);
    if (result->standing == Standing::kDiffers) return start + ">" + opener(column, rule.id, "differs");
    if (result->standing == Standing::kNotJudged) {
      return start + " class=not-judged>" + opener(column, rule.id, "unclear");
    }
    return fmt::format(R"({} class=absent title="{}">&ndash;)", start, escape_markup(result->note));
  }

  std::string popover(std::size_t column, const Rule& rule) const {
    const auto* result = find(column, rule.id);
    if (result == nullptr || result->standing == Standing::kSame || result->standing == Standing::kAbsent) {
      return "";
    }
    auto html = fmt::format(R"(<div popover id="{0}.{1}">{2}<h3>{3}, {0}</h3><p>{4} <small>{5}</small>)",
                            rule.id, column, opener(column, rule.id, "Close"),
                            escape_markup(columns_[column].subject), prose(rule.text), prose(rule.reason));
    if (result->standing == Standing::kNotJudged) html += "<p><b>No judgement:</b> " + prose(result->note);
    for (const auto& shrunk : result->counterexamples) html += case_html(shrunk);
    return fmt::format("{}<p><small>{}</small></div>\n", html, description(columns_[column]));
  }

  std::string description(const Column& column) const {
    const auto found = notes_.subjects.find(column.subject);
    return found != notes_.subjects.end() ? prose(found->second) : "";
  }

  std::string table(const Profile& profile, const Indexes& shown) const {
    auto html = fmt::format(R"(<h2 id="{0}">{0}</h2><p>{1}<table class=rules><thead><tr><th>)", profile.name,
                            prose(profile.summary));
    for (const auto column : shown) {
      const auto [name, version] = name_and_version(columns_[column].subject);
      html += fmt::format("<th scope=col>{} <small>{}</small>", name, version);
    }
    html += "<tbody>\n";
    std::string popovers;
    for (const auto& rule : profile.rules) {
      if (std::ranges::none_of(shown, [&](auto column) { return find(column, rule.id) != nullptr; }))
        continue;
      html += fmt::format(R"(<tr id="{0}"><th scope=row><b>{0}</b>{1} {2})", rule.id,
                          rule.self_reported ? "&dagger;" : "", prose(rule.text));
      for (const auto column : shown) {
        html += cell(column, rule);
        popovers += popover(column, rule);
      }
      html += "\n";
    }
    return html + "</table>\n" + popovers;
  }

  std::string link_to_case(const Highlight& highlight) const {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const auto* result = find(column, highlight.rule);
      if (columns_[column].subject == highlight.subject && result != nullptr &&
          result->standing == Standing::kDiffers) {
        return opener(column, highlight.rule, highlight.rule);
      }
    }
    return "";
  }

  std::string highlights() const {
    if (notes_.highlights.empty()) return "";
    std::string html = "<h2>What can hurt in production</h2><div class=highlights>\n";
    for (const auto& each : notes_.highlights) {
      html += fmt::format(
          "<article><h3>{}</h3><p>{} {}<details><summary>A program that shows it, on "
          "{}</summary><pre>{}</pre></details><pre>{}</pre></article>\n",
          prose(each.title), prose(each.text), link_to_case(each), escape_markup(each.subject),
          escape_markup(each.program), escape_markup(each.output));
    }
    return html + "</div>\n";
  }

  std::string subjects() const {
    std::string html = R"(<h2 id="subjects">Subjects</h2><dl>)";
    for (const auto& column : columns_) {
      html += fmt::format("<dt>{}<dd>{} <small>{}</small>\n", escape_markup(column.subject),
                          description(column), escape_markup(column.run));
    }
    return html + "</dl>" + paragraphs(notes_.method);
  }

  const std::vector<Column>& columns_;
  const Notes& notes_;
};

}  // namespace

std::string to_page(const std::vector<Column>& columns, const Notes& notes) {
  return Page(columns, notes).html();
}

}  // namespace eleventh::conformance::comparison
