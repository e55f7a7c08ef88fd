// A request. Views into it are valid until its context closes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "eleventh/http/fields.h"

namespace eleventh {
namespace detail {
class BodyReader;
class RequestParser;
class RequestReader;
class Dispatcher;
struct RoutePattern;
}  // namespace detail

struct Header {
  std::string_view name;
  std::string_view value;
};

// Only body() and read_some() park.
class Request {
 public:
  Request() = default;
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  std::string_view method() const { return method_; }
  // As it was sent, with the query.
  std::string_view target() const { return target_; }
  // What the router matches: without the query, "." and "..", and with escapes only where a segment needs
  // them.
  std::string_view path() const { return path_; }
  // Reads it on the first call, which parks and is a cancellation point. Throws a 400, 408 or 413 if it is
  // malformed, too slow or too large, and a 503 if the server's memory for bodies stays full.
  const std::string& body() const;
  // The same in pieces, which are not kept: the next one, valid until the next call, or none at the end. See
  // also upload.h.
  std::string_view read_some() const;

  std::span<const Header> headers() const { return headers_; }
  // The first of that name, in any letter case.
  std::optional<std::string_view> header(std::string_view name) const;
  std::optional<std::string_view> cookie(std::string_view name) const;

  // The first query parameter of that name, decoded. For a T as in Fields, a 400 if it is malformed.
  template <class T = std::string>
  std::optional<T> query(std::string_view name) const {
    std::vector<std::string> values = query_values(name);
    if (values.empty()) return std::nullopt;
    return detail::convert_field<T>(name, values.front());
  }
  std::vector<std::string> query_values(std::string_view name) const;
  // For parameters that are required.
  Fields query_fields() const { return Fields(query_); }

  // The route's {name}, {name...} or "*", decoded. It may hold "/", but it is safe to join to a folder: one
  // that starts with "/", or holds a ".." segment or a NUL, is a 400. So is one that is malformed, for a
  // T as in Fields. Throws std::logic_error if the route has no such variable.
  template <class T = std::string>
  T variable(std::string_view name) const {
    return detail::convert_field<T>(name, variable_text(name));
  }
  // The pattern of the route that matched, such as "/users/{id}"; empty on a miss.
  std::string_view route() const;

 private:
  friend class Multipart;
  friend class Upload;
  friend class detail::BodyReader;
  friend class detail::RequestParser;
  friend class detail::RequestReader;
  friend class detail::Dispatcher;

  // Makes read_some() start over, if body() has kept it all.
  void rewind() const;
  std::string variable_text(std::string_view name) const;

  std::string head_;  // What the views refer to.
  std::string body_;
  detail::BodyReader* body_reader_ = nullptr;  // Null if there is no body.
  std::vector<Header> headers_;
  std::string_view method_;
  std::string_view target_;
  std::string_view path_;
  std::string_view query_;
  const detail::RoutePattern* pattern_ = nullptr;
};

}  // namespace eleventh
