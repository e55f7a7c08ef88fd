#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace eleventh::detail {

// Walks the text in which the server writes an array, such as {{1,NULL},{"a b",c}}.
class ArrayText {
 public:
  enum class Token { open, close, element, null, end };

  static bool is_one(std::string_view text) {
    return (text.starts_with('{') || text.starts_with('[')) && text.ends_with('}');
  }
  // Bounds such as [0:1]= are dropped.
  explicit ArrayText(std::string_view text) : rest_(text.substr(std::min(text.find('{'), text.size()))) {}

  Token next() {
    if (rest_.starts_with(',')) rest_.remove_prefix(1);
    if (rest_.empty()) return Token::end;
    if (rest_.front() == '"') return take_quoted();
    if (rest_.front() == '{' || rest_.front() == '}') return take() == '{' ? Token::open : Token::close;
    element_ = rest_.substr(0, rest_.find_first_of(",}"));
    rest_.remove_prefix(element_.size());
    return element_ == "NULL" ? Token::null : Token::element;
  }
  // The last one, without quotes and escapes.
  const std::string& element() const { return element_; }

 private:
  char take() {
    const char first = rest_.front();
    rest_.remove_prefix(1);
    return first;
  }

  Token take_quoted() {
    element_.clear();
    take();
    while (!rest_.empty()) {
      const char letter = take();
      if (letter == '"') break;
      element_ += letter == '\\' && !rest_.empty() ? take() : letter;
    }
    return Token::element;
  }

  std::string_view rest_;
  std::string element_;
};

}  // namespace eleventh::detail
