#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "loadgen/base/text.h"
#include "loadgen/report/render/page.h"

namespace eleventh::loadgen {
namespace {

constexpr std::size_t kWidth = 100;
constexpr std::size_t kIndent = 16;

std::string wrap(std::string_view text, std::size_t indent) {
  std::string lines;
  while (text.size() > kWidth - indent) {
    const auto cut = std::min(text.rfind(' ', kWidth - indent), text.find(' ', kWidth - indent));
    if (cut == std::string_view::npos) {
      break;
    }
    lines.append(text.substr(0, cut)).append("\n").append(indent, ' ');
    text.remove_prefix(cut + 1);
  }
  return lines.append(text);
}

std::string rows_of(const std::vector<Row>& rows) {
  std::string text = rows.empty() ? "" : "\n";
  for (const Row& row : rows) {
    text += fmt::format("  {:<{}} {}\n", row.label, kIndent - 3, wrap(printable(row.text), kIndent));
  }
  return text;
}

std::string table_of(const std::vector<std::vector<std::string>>& table) {
  std::vector<std::size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text = table.empty() ? "" : "\n";
  for (const auto& row : table) {
    text += fmt::format("  {:<{}}", printable(row.front()), widths.front());
    for (std::size_t i = 1; i < row.size(); ++i) {
      text += fmt::format("   {:>{}}", printable(row[i]), widths[i]);
    }
    text += '\n';
  }
  return text;
}

}  // namespace

std::string to_terminal(const Page& page, bool colour) {
  constexpr std::array kStyles{"1;32", "1;31", "1;33", "1"};
  std::string headline = wrap(printable(page.headline), 0);
  if (colour) {
    headline = fmt::format("\x1b[{}m{}\x1b[0m", kStyles.at(static_cast<std::size_t>(page.tone)), headline);
  }
  return headline + '\n' + rows_of(page.evidence) + table_of(page.table) + rows_of(page.advice);
}

}  // namespace eleventh::loadgen
