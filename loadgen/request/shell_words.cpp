#include "loadgen/request/shell_words.h"

#include <openssl/asn1.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "loadgen/base/errors.h"

namespace eleventh::loadgen {
namespace {

class Splitter {
 public:
  Splitter(std::string_view command, bool powershell) : rest_(command), powershell_(powershell) {}

  // Whether a line has ended in a backtick.
  [[nodiscard]] bool met_powershell() const { return powershell_; }

  std::vector<std::string> split() {
    std::vector<std::string> words;
    for (skip_blanks(); !rest_.empty() && rest_.front() != '|'; skip_blanks()) {
      words.push_back(word());
    }
    return words;
  }

 private:
  bool skip(std::string_view prefix) {
    const bool found = rest_.starts_with(prefix);
    rest_.remove_prefix(found ? prefix.size() : 0);
    return found;
  }

  char take() {
    if (rest_.empty()) {
      throw UsageError("the curl command ends inside a quote or after a backslash");
    }
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  bool skip_continuation() {
    const bool marked = rest_.starts_with('\\') || rest_.starts_with('^') || rest_.starts_with('`');
    const std::size_t size = marked ? continuation_size(rest_) : 0;
    powershell_ = powershell_ || (size > 0 && rest_.starts_with('`'));
    rest_.remove_prefix(size);
    return size > 0;
  }

  void skip_blanks() {
    while (!rest_.empty()) {
      const std::size_t size =
          rest_.starts_with('#') ? rest_.substr(0, rest_.find('\n')).size() : blank_size(rest_);
      rest_.remove_prefix(size);
      if (size == 0 && !skip_continuation()) {
        return;
      }
    }
  }

  void refuse_expansion() const {
    const bool variable = rest_.size() > 1 && rest_[0] == '$' &&
                          (std::isalpha(static_cast<unsigned char>(rest_[1])) != 0 ||
                           std::string_view("_{(").find(rest_[1]) != std::string_view::npos);
    if (variable || rest_.starts_with('`')) {
      throw UsageError("the curl command uses a shell variable or command; put its value there");
    }
  }

  std::string word() {
    std::string text;
    while (!rest_.empty() && blank_size(rest_) == 0 && rest_.front() != '|') {
      if (skip_continuation()) {
        continue;
      }
      refuse_expansion();
      if (skip("'")) {
        single_quoted(text);
      } else if (skip("\"")) {
        double_quoted(text);
      } else if (skip("$'")) {
        while (!skip("'")) {
          text += skip("\\") ? escape() : std::string(1, take());
        }
      } else {
        skip("\\");
        text += take();
      }
    }
    return text;
  }

  void single_quoted(std::string& text) {
    while ((powershell_ && rest_.starts_with("''")) || !skip("'")) {
      skip("'");
      text += take();
    }
  }

  void double_quoted(std::string& text) {
    while (rest_.starts_with("\"\"") || !skip("\"")) {
      if (skip("\"") || (powershell_ && skip("`"))) {
        text += take();
        continue;
      }
      refuse_expansion();
      if (skip("\\\n")) {
        continue;
      }
      if (rest_.size() > 1 && std::string_view("$`\"\\").contains(rest_[1])) {
        skip("\\");
      }
      text += take();
    }
  }

  unsigned number(std::size_t digits, int base) {
    const std::string_view text = rest_.substr(0, digits);
    unsigned value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
    if (error != std::errc{}) {
      throw UsageError("the curl command has a malformed escape inside $'...'");
    }
    skip({text.begin(), end});
    return value;
  }

  // What follows a backslash inside $'...'.
  std::string escape() {
    if (skip("x")) {
      return {static_cast<char>(number(2, 16))};
    }
    if (!rest_.empty() && rest_.front() >= '0' && rest_.front() <= '7') {
      return {static_cast<char>(number(3, 8))};
    }
    const char c = take();
    if (c == 'u' || c == 'U') {
      std::array<unsigned char, 8> utf8{};
      const int size = UTF8_putc(utf8.data(), utf8.size(), number(c == 'u' ? 4 : 8, 16));
      return {utf8.begin(), utf8.begin() + std::max(size, 0)};
    }
    const auto known = std::string_view("abefnrtv\\'\"?").find(c);
    if (known == std::string_view::npos) {
      return {'\\', c};
    }
    return {std::string_view("\a\b\x1b\f\n\r\t\v\\'\"?")[known]};
  }

  std::string_view rest_;
  bool powershell_;
};

}  // namespace

std::size_t blank_size(std::string_view text) {
  for (const std::string_view blank : {" ", "\t", "\r", "\n", "\u00A0"}) {
    if (text.starts_with(blank)) {
      return blank.size();
    }
  }
  return 0;
}

std::size_t continuation_size(std::string_view text) {
  for (std::size_t at = 1; at < text.size() && blank_size(text.substr(at)) > 0;
       at += blank_size(text.substr(at))) {
    if (text[at] == '\n') {
      return at + 1;
    }
  }
  return 0;
}

std::vector<std::string> split_shell_words(std::string_view command) {
  Splitter splitter(command, false);
  const std::vector<std::string> words = splitter.split();
  return splitter.met_powershell() ? Splitter(command, true).split() : words;
}

}  // namespace eleventh::loadgen
