#include "loadgen/request/request.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/request/message.h"

namespace eleventh::loadgen {

bool is_http_token(std::string_view text) {
  return !text.empty() &&
         to_lower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~") ==
             std::string_view::npos;
}

Header Header::parse(std::string_view line) {
  const auto colon = line.find(':');
  if (colon == std::string_view::npos || !is_http_token(trim(line.substr(0, colon)))) {
    throw UsageError("a header must be written as 'Name: value'");
  }
  if (has_control_character(trim(line))) {
    throw UsageError(
        fmt::format("the {} header holds a line break or control character", trim(line.substr(0, colon))));
  }
  return {std::string(trim(line.substr(0, colon))), std::string(trim(line.substr(colon + 1)))};
}

const std::string* Request::header(std::string_view lower_name) const {
  const auto found = std::ranges::find_if(
      headers, [&](const Header& header) { return equals_lower(header.name, lower_name); });
  return found == headers.end() ? nullptr : &found->value;
}

bool Request::is_grpc() const {
  const std::string* type = header("content-type");
  return type != nullptr && (*type == "application/grpc" || type->starts_with("application/grpc+"));
}

std::string Request::effective_method() const {
  if (!method.empty()) {
    return method;
  }
  return body && !url.websocket() ? "POST" : "GET";
}

void Request::set_header(Header header) {
  const std::string lower = to_lower(header.name);
  std::erase_if(headers, [&](const Header& old) { return equals_lower(old.name, lower); });
  headers.push_back(std::move(header));
}

void Request::set_body_from_file(std::string content) {
  body = looks_like_json(content) ? std::string(without_bom(content)) : std::move(content);
}

void Request::set_grpc_message(std::string_view message) {
  const std::uint32_t length = htonl(static_cast<std::uint32_t>(message.size()));
  constexpr char kNotCompressed = 0;
  body = kNotCompressed + std::string(reinterpret_cast<const char*>(&length), sizeof length).append(message);
  method = "POST";
  set_header({"Content-Type", "application/grpc"});
  set_header({"TE", "trailers"});
}

Request Request::beside(const Url& other_url) const {
  Request other = *this;
  other.url = other_url;
  other.method.clear();
  other.body.reset();
  if (!other.url.same_origin(url)) {
    other.headers.clear();
  } else if (other.url.credentials.empty()) {
    other.url.credentials = url.credentials;
  }
  // What describes the stream or its body would get a short route to answer 406 or 415.
  std::erase_if(other.headers, [](const Header& header) {
    const std::string name = to_lower(header.name);
    return name == "accept" || name == "content-type" || name == "upgrade" || name == "connection" ||
           name.starts_with("sec-websocket-");
  });
  return other;
}

}  // namespace eleventh::loadgen
