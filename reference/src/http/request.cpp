#include "eleventh/http/request.h"

#include "http/body_reader.h"
#include "http/router.h"
#include "http/text.h"

namespace eleventh {

using detail::take_until;

namespace {

bool leaves_its_folder(std::string_view path) {
  if (path.starts_with('/') || path.contains('\0')) return true;
  while (!path.empty()) {
    if (take_until(path, '/') == "..") return true;
  }
  return false;
}

}  // namespace

const std::string& Request::body() const {
  if (body_reader_ != nullptr) body_reader_->read();
  return body_;
}

std::string_view Request::read_some() const {
  return body_reader_ != nullptr ? body_reader_->read_some() : std::string_view();
}

void Request::rewind() const {
  if (body_reader_ != nullptr) body_reader_->rewind();
}

std::optional<std::string_view> Request::header(std::string_view name) const {
  for (const Header& header : headers_) {
    if (detail::equal_ignoring_case(header.name, name)) return header.value;
  }
  return std::nullopt;
}

std::optional<std::string_view> Request::cookie(std::string_view name) const {
  for (const Header& header : headers_) {
    if (!detail::equal_ignoring_case(header.name, "Cookie")) continue;
    for (std::string_view rest = header.value; !rest.empty();) {
      std::string_view pair = take_until(rest, ';');
      pair.remove_prefix(std::min(pair.find_first_not_of(' '), pair.size()));
      if (take_until(pair, '=') == name) return pair;
    }
  }
  return std::nullopt;
}

std::vector<std::string> Request::query_values(std::string_view name) const {
  std::vector<std::string> values;
  for (std::string_view rest = query_; !rest.empty();) {
    std::string_view pair = take_until(rest, '&');
    if (detail::percent_decode(take_until(pair, '='), true) == name) {
      values.push_back(detail::percent_decode(pair, true));
    }
  }
  return values;
}

std::string Request::variable_text(std::string_view name) const {
  const std::optional<std::string_view> text =
      pattern_ != nullptr ? pattern_->extract(name, path_) : std::nullopt;
  if (!text) throw std::logic_error("the route has no variable '" + std::string(name) + "'");
  std::string value = detail::percent_decode(*text);
  if (leaves_its_folder(value)) detail::refuse_field(name, "starts with a slash, or holds '..' or a NUL");
  return value;
}

std::string_view Request::route() const { return pattern_ != nullptr ? pattern_->text : std::string_view(); }

}  // namespace eleventh
