#include "loadgen/request/shell_words.h"

#include <openssl/asn1.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "loadgen/base/errors.h"

namespace eleventh::loadgen {
namespace {

constexpr auto kNone = std::string_view::npos;

class Splitter {
 public:
  explicit Splitter(std::string_view command) : rest_(command) {}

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

  // A backslash that ends a line, even with the stray blanks that editors leave behind it.
  bool skip_continuation() {
    if (!rest_.starts_with('\\')) {
      return false;
    }
    const auto end = rest_.find_first_not_of(" \t\r", 1);
    return end != kNone && rest_[end] == '\n' && skip(rest_.substr(0, end + 1));
  }

  void skip_blanks() {
    while (skip(" ") || skip("\t") || skip("\r") || skip("\n") || skip_continuation() ||
           (rest_.starts_with('#') && skip(rest_.substr(0, rest_.find('\n'))))) {
    }
  }

  void refuse_expansion() const {
    const bool variable = rest_.size() > 1 && rest_[0] == '$' &&
                          (std::isalpha(static_cast<unsigned char>(rest_[1])) != 0 ||
                           std::string_view("_{(").find(rest_[1]) != kNone);
    if (variable || rest_.starts_with('`')) {
      throw UsageError("the curl command uses a shell variable or command; put its value there");
    }
  }

  std::string word() {
    std::string text;
    while (!rest_.empty() && std::string_view(" \t\r\n|").find(rest_.front()) == kNone) {
      refuse_expansion();
      if (rest_.starts_with("^\"") || rest_.starts_with("^\n")) {
        throw UsageError("the curl command is quoted for cmd.exe; copy it as cURL (bash)");
      }
      if (skip("'")) {
        while (!skip("'")) {
          text += take();
        }
      } else if (skip("\"")) {
        double_quoted(text);
      } else if (skip("$'")) {
        while (!skip("'")) {
          text += skip("\\") ? escape() : std::string(1, take());
        }
      } else if (!skip_continuation()) {
        skip("\\");
        text += take();
      }
    }
    return text;
  }

  void double_quoted(std::string& text) {
    while (!skip("\"")) {
      refuse_expansion();
      if (skip("\\\n")) {
        continue;
      }
      if (rest_.size() > 1 && std::string_view("$`\"\\").find(rest_[1]) != kNone) {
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
    if (known == kNone) {
      return {'\\', c};
    }
    return {std::string_view("\a\b\x1b\f\n\r\t\v\\'\"?")[known]};
  }

  std::string_view rest_;
};

}  // namespace

std::vector<std::string> split_shell_words(std::string_view command) { return Splitter(command).split(); }

}  // namespace eleventh::loadgen
