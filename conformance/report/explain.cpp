#include "conformance/report/explain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "conformance/base/text.h"

namespace eleventh::conformance {
namespace {

constexpr std::size_t kMostRows = 40;

std::string step_code(const json::object& step);

std::string value_code(const json::value& value) {
  if (const auto* list = value.if_array()) {
    std::vector<std::string> parts;
    for (const auto& element : *list) {
      parts.push_back(value_code(element));
    }
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  if (value.is_object() && value.get_object().contains("actions")) {
    return step_code(value.get_object());
  }
  return value.is_string() ? excerpt(value.get_string()) : printable(to_text(value));
}

// The fields of an action or a setting. Those whose meaning is plain go without their name.
std::string fields_code(const json::object& fields) {
  std::string code;
  std::string nested;
  for (const auto& field : fields) {
    const std::string_view key = field.key();
    if (key == "step" || key == "steps") {
      nested = " " + value_code(field.value());
    } else if (key == "status" || key == "body" || key == "text" || key == "data" || key == "gate") {
      code += " " + value_code(field.value());
    } else if (key != "do" && key != "message" && key != "url" && key != "application_name") {
      code += fmt::format(" {}={}", key, value_code(field.value()));
    }
  }
  return code + nested;
}

std::string step_code(const json::object& step) {
  std::vector<std::string> actions;
  for (const auto& action : list_at(step, "actions")) {
    actions.push_back(std::string(text_at(action.as_object(), "do")) + fields_code(action.as_object()));
  }
  auto code = std::string(text_at(step, "id"));
  if (!actions.empty()) {
    code += fmt::format(" {{ {} }}", fmt::join(actions, "; "));
  }
  if (const auto* on_cancel = step.if_contains("on_cancel")) {
    code += " on_cancel " + step_code(on_cancel->as_object());
  }
  return code;
}

void add_items(const json::array& items, const std::string& indent, std::vector<std::string>& lines) {
  for (const auto& each : items) {
    const auto& item = each.as_object();
    const auto kind = text_at(item, "kind");
    if (kind == "block") {
      lines.push_back(fmt::format("{}block {} {{", indent, text_at(item, "path")));
      add_items(list_at(item, "items"), indent + "  ", lines);
      lines.push_back(indent + "}");
    } else if (kind == "route") {
      std::vector<std::string_view> methods;
      for (const auto& method : list_at(item, "methods")) {
        methods.emplace_back(method.as_string());
      }
      lines.push_back(fmt::format("{}route {} {} {}", indent, fmt::join(methods, ","), text_at(item, "path"),
                                  step_code(item)));
      for (const auto& executor : list_at(item, "executors")) {
        lines.push_back(fmt::format("{}  executor {}", indent, step_code(executor.as_object())));
      }
    } else {
      lines.push_back(fmt::format("{}{} {}", indent, kind, step_code(item)));
    }
  }
}

}  // namespace

std::vector<std::string> pseudo_code(const json::object& app) {
  std::vector<std::string> lines;
  for (const auto& setting : app) {
    if (setting.key() != "items") {
      const auto* fields = setting.value().if_object();
      lines.push_back(std::string(setting.key()) +
                      (fields != nullptr ? fields_code(*fields) : " " + value_code(setting.value())));
    }
  }
  add_items(list_at(app, "items"), "", lines);
  for (auto& line : lines) {
    line = printable(line);
  }
  return lines;
}

int count_steps(const json::value& app) {
  int steps = 0;
  if (const auto* list = app.if_array()) {
    for (const auto& element : *list) {
      steps += count_steps(element);
    }
  } else if (const auto* object = app.if_object()) {
    steps = object->contains("actions") ? 1 : 0;
    for (const auto& member : *object) {
      steps += count_steps(member.value());
    }
  }
  return steps;
}

std::vector<std::string> explain(const Finding& finding) {
  auto lines = pseudo_code(finding.app);
  if (!finding.rows.empty()) {
    const auto skipped = finding.rows.size() - std::min(finding.rows.size(), kMostRows);
    std::vector<Row> rows{{"expected", "observed"}};
    if (skipped > 0) {
      rows.push_back({fmt::format("({} earlier lines)", skipped)});
    }
    rows.insert(rows.end(), finding.rows.begin() + static_cast<std::ptrdiff_t>(skipped), finding.rows.end());
    std::size_t width = 0;
    for (const auto& row : rows) {
      width = std::max(width, printable(row.expected).size());
    }
    lines.emplace_back();
    for (const auto& row : rows) {
      lines.push_back(fmt::format("{} {:<{}} | {}", row.differs ? '!' : ' ', printable(row.expected), width,
                                  printable(row.observed)));
    }
  }
  if (!finding.replay.empty()) {
    lines.insert(lines.end(), {"", "Replay: " + finding.replay});
  }
  return lines;
}

}  // namespace eleventh::conformance
