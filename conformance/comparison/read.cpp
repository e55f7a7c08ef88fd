#include <fmt/format.h>

#include <set>
#include <stdexcept>

#include "conformance/base/errors.h"
#include "conformance/base/file.h"
#include "conformance/base/json.h"
#include "conformance/comparison/comparison.h"
#include "conformance/profiles/catalog.h"

namespace eleventh::conformance::comparison {
namespace {

std::string string_at(const json::object& object, std::string_view key) {
  return std::string(text_at(object, key));
}

std::vector<std::string> strings_at(const json::object& object, std::string_view key) {
  std::vector<std::string> strings;
  for (const auto& each : list_at(object, key)) strings.emplace_back(each.as_string());
  return strings;
}

Standing standing_of(std::string_view verdict) {
  if (verdict == "pass") return Standing::kSame;
  if (verdict == "fail" || verdict == "warn" || verdict == "known_failure") return Standing::kDiffers;
  if (verdict == "inconclusive") return Standing::kNotJudged;
  if (verdict == "unsupported") return Standing::kAbsent;
  throw UsageError(fmt::format("`{}` is no verdict", verdict));
}

ShrunkCase shrunk_case(const json::object& counterexample) {
  ShrunkCase made{string_at(counterexample, "message"), strings_at(counterexample, "app"), {}};
  const auto expected = strings_at(counterexample, "expected");
  const auto observed = strings_at(counterexample, "observed");
  for (std::size_t nth = 0; nth < expected.size(); ++nth)
    made.rows.push_back({expected[nth], observed.at(nth)});
  for (const auto& nth : list_at(counterexample, "differs")) {
    made.rows.at(nth.to_number<std::size_t>()).differs = true;
  }
  return made;
}

Result result_of(const json::object& rule) {
  Result made{standing_of(text_at(rule, "verdict")), number_at(rule, "cases"), string_at(rule, "note"), {}};
  if (const auto* first = rule.if_contains("counterexample")) {
    made.counterexamples.push_back(shrunk_case(first->as_object()));
  }
  for (const auto& further : list_at(rule, "further_counterexamples")) {
    made.counterexamples.push_back(shrunk_case(further.as_object()));
  }
  return made;
}

Column column_of(const json::object& report) {
  if (!report.contains("rules") || !report.contains("seed"))
    throw UsageError("it has no `rules` or no `seed`");
  if (number_at(report, "format") != 1) throw UsageError("its `format` is not 1");
  Column made{string_at(report, "subject"),
              fmt::format("Judged by eleventh-conformance {} with seed {}.", text_at(report, "version"),
                          to_text(report.at("seed"))),
              {}};
  if (const auto* abort = report.if_contains("abort")) {
    made.run += fmt::format(" The run ended early: {}.", text_at(abort->as_object(), "reason"));
  }
  for (const auto& rule : list_at(report, "rules")) {
    const auto id = string_at(rule.as_object(), "id");
    if (find_rule(id) == nullptr) throw UsageError(fmt::format("this suite has no rule `{}`", id));
    made.results[id] = result_of(rule.as_object());
  }
  return made;
}

Notes notes_of(const json::object& notes) {
  Notes made;
  if (notes.contains("title")) made.title = string_at(notes, "title");
  made.introduction = strings_at(notes, "introduction");
  made.method = strings_at(notes, "method");
  for (const auto& each : list_at(notes, "highlights")) {
    const auto field = [&](std::string_view key) { return string_at(each.as_object(), key); };
    made.highlights.push_back(
        {field("title"), field("text"), field("subject"), field("rule"), field("program"), field("output")});
  }
  if (const auto* subjects = notes.if_contains("subjects")) {
    for (const auto& each : subjects->as_object())
      made.subjects.emplace(each.key(), each.value().as_string());
  }
  return made;
}

template <class Reader>
auto read_as(std::string_view what, const std::filesystem::path& file, Reader reader) {
  const auto text = read_file(file);
  const auto refusal = [&](std::string_view reason) {
    return UsageError(fmt::format("{} is not {}: {}", file.string(), what, reason));
  };
  try {
    return reader(parse_json(text).as_object());
  } catch (const UsageError& error) {
    throw refusal(error.what());
  } catch (const boost::system::system_error& error) {
    throw refusal(error.code().message());
  } catch (const std::logic_error&) {
    throw refusal("a field has the wrong type or length");
  }
}

}  // namespace

std::vector<Column> read_reports(const std::vector<std::string>& files) {
  std::vector<Column> columns;
  std::multiset<std::string> names;
  for (const auto& file : files) {
    columns.push_back(read_as("a report of eleventh-conformance --json", file, column_of));
    names.insert(columns.back().subject);
  }
  for (std::size_t nth = 0; nth < files.size(); ++nth) {
    auto& name = columns[nth].subject;
    if (name.empty()) {
      name = files[nth];
    } else if (names.count(name) > 1) {
      name += fmt::format(" ({})", files[nth]);
    }
  }
  return columns;
}

Notes read_notes(const std::filesystem::path& file) { return read_as("a file of notes", file, notes_of); }

}  // namespace eleventh::conformance::comparison
