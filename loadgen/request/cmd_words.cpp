#include "loadgen/request/cmd_words.h"

#include <algorithm>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/request/shell_words.h"

namespace eleventh::loadgen {
namespace {

// Outside quotes a caret makes the next character literal. At the end of a line it joins the next,
// whose first character it makes literal, even if that is another line break.
std::string without_carets(std::string_view command) {
  const std::string text = replace_all(command, "\r", "");
  std::string line;
  bool quoted = false;
  for (std::string_view rest = text; !rest.empty() && (quoted || rest.front() != '|');) {
    if (!quoted && rest.front() == '^') {
      rest.remove_prefix(std::max<std::size_t>(continuation_size(rest), 1));
    } else if (rest.front() == '"') {
      quoted = !quoted;
    } else if (rest.front() == '\n') {
      quoted = false;
      line += ' ';
    }
    line += rest.substr(0, 1);
    rest.remove_prefix(rest.empty() ? 0 : 1);
  }
  return line;
}

}  // namespace

bool is_quoted_for_cmd(std::string_view command) {
  bool found = trim(command).starts_with("curl.exe");
  bool quoted = false;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const std::string_view rest = command.substr(at);
    if (!quoted && rest.starts_with("^\"")) {
      return true;
    }
    if (!quoted && (rest.front() == '\'' || rest.front() == '`' ||
                    (rest.front() == '\\' && continuation_size(rest) > 0))) {
      return false;
    }
    const bool doubled = quoted && rest.starts_with("\"\"");
    found = found || doubled || (!quoted && rest.front() == '^' && continuation_size(rest) > 0);
    if (doubled || rest.front() == '\\') {
      ++at;
    } else if (rest.front() == '"') {
      quoted = !quoted;
    }
  }
  return found;
}

std::vector<std::string> split_cmd_words(std::string_view command) {
  const std::string line = without_carets(command);
  std::vector<std::string> words;
  bool in_word = false;
  bool quoted = false;
  for (std::string_view rest = line; !rest.empty();) {
    if (const std::size_t blank = blank_size(rest);
        blank > 0 && !quoted && !(in_word && rest.front() == '\n')) {
      in_word = false;
      rest.remove_prefix(blank);
      continue;
    }
    std::string& word = std::exchange(in_word, true) ? words.back() : words.emplace_back();
    const std::size_t backslashes = std::min(rest.find_first_not_of('\\'), rest.size());
    std::size_t used = std::max<std::size_t>(backslashes, 1);
    if (backslashes > 0 && rest.substr(backslashes).starts_with('"')) {
      // Only before a quote do backslashes pair up, and an odd one makes the quote literal.
      word.append(backslashes / 2, '\\').append(backslashes % 2, '"');
      used += backslashes % 2;
    } else if (quoted && rest.starts_with("\"\"")) {
      word += '"';
      ++used;
    } else if (rest.front() == '"') {
      quoted = !quoted;
    } else {
      word += rest.substr(0, used);
    }
    rest.remove_prefix(used);
  }
  if (quoted) {
    throw UsageError("the curl command ends inside a quote");
  }
  return words;
}

}  // namespace eleventh::loadgen
