#include "loadgen/request/request.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/request/message.h"

namespace eleventh::loadgen {
namespace {

constexpr std::string_view kUser = "{{user}}";
constexpr std::string_view kValue = "{{value}}";
constexpr auto kNone = std::string_view::npos;

std::string escape_json(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\t", "\\t");
}

std::string content_type(const Request& request) {
  if (const std::string* stated = request.header("content-type")) {
    return to_lower(*stated);
  }
  const std::string_view body = request.body ? trim(*request.body) : "";
  const bool json = body.starts_with('{') || body.starts_with('[');
  return json ? "application/json" : "application/x-www-form-urlencoded";
}

// Framing is ours to state, and a compressed stream would hide its events.
bool is_ours(std::string_view lower_name, bool websocket) {
  return lower_name == "content-length" || lower_name == "transfer-encoding" ||
         lower_name == "accept-encoding" ||
         (websocket && (lower_name == "connection" || lower_name == "upgrade" ||
                        lower_name == "sec-websocket-extensions"));
}

std::string header_lines(const Request& request) {
  const Url& url = request.url;
  std::vector<Header> defaults{
      {"Host", url.authority}, {"User-Agent", "eleventh-loadgen"}, {"Accept", "*/*"}};
  if (!url.credentials.empty()) {
    defaults.push_back({"Authorization", "Basic " + to_base64(url.credentials)});
  }
  std::string lines;
  if (url.websocket()) {
    lines = "Connection: Upgrade\r\nUpgrade: websocket\r\n";
    defaults.push_back({"Sec-WebSocket-Version", "13"});
    defaults.push_back({"Sec-WebSocket-Key", to_base64("eleventh-loadgen")});
  } else if (request.body) {
    defaults.push_back({"Content-Type", content_type(request)});
  }
  for (const auto& [name, value, empty] : defaults) {
    if (request.header(to_lower(name)) == nullptr) {
      lines += fmt::format("{}: {}\r\n", name, value);
    }
  }
  for (const auto& [name, value, empty] : request.headers) {
    if (has_control_character(value)) {
      throw UsageError(fmt::format("the {} header holds a line break or control character", name));
    }
    // As in curl, an empty value removes a default.
    if (!value.empty() && !is_ours(to_lower(name), url.websocket())) {
      lines += fmt::format("{}: {}\r\n", name, value);
    }
  }
  return lines;
}

}  // namespace

bool is_http_token(std::string_view text) {
  return !text.empty() &&
         to_lower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~") == kNone;
}

Header Header::parse(std::string_view line) {
  const auto colon = line.find(':');
  if (colon == kNone || !is_http_token(trim(line.substr(0, colon)))) {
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
      headers, [&](const Header& header) { return to_lower(header.name) == lower_name; });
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

Request Request::beside(std::string_view reference) const { return beside(url.resolve(reference)); }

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

std::string Request::scrub(std::string text) const {
  std::vector<std::string> sources = values;
  sources.push_back(url.credentials);
  sources.push_back(to_base64(url.credentials));
  sources.push_back(url.target.substr(std::min(url.target.find('?'), url.target.size())));
  for (const auto& [name, value, empty] : headers) {
    const std::string lower = to_lower(name);
    if (lower != "host" && lower != "origin" && lower != "referer") {
      sources.push_back(value);
    }
  }
  constexpr std::size_t kShortestSecret = 6;
  for (std::string_view source : sources) {
    while (!source.empty()) {
      const std::string_view word = source.substr(0, source.find_first_of(" :;=&?"));
      if (word.size() >= kShortestSecret) {
        text = replace_all(replace_all(text, word, "***"), percent_encode(word), "***");
      }
      source.remove_prefix(std::min(word.size() + 1, source.size()));
    }
  }
  return text;
}

RequestTemplate::RequestTemplate(const Request& request)
    : method_(request.effective_method()),
      target_(request.url.target),
      header_lines_(header_lines(request)),
      body_(request.body.value_or("")),
      sends_body_(!request.url.websocket() &&
                  (request.body || method_ == "POST" || method_ == "PUT" || method_ == "PATCH")),
      values_(request.values) {
  if (!is_http_token(method_)) {
    throw UsageError("the method must be one word, such as POST");
  }
  if (std::ranges::any_of(values_, has_control_character)) {
    throw UsageError("a line of --values holds a control character");
  }
  const std::string type = content_type(request);
  if (type.find("json") != kNone) {
    escape_in_body_ = escape_json;
  } else if (type.find("urlencoded") != kNone && !request.url.websocket()) {
    escape_in_body_ = percent_encode;
  }
  const std::string whole = target_ + header_lines_ + body_;
  if (whole.find(kValue) != kNone && values_.empty()) {
    throw UsageError("{{value}} needs --values FILE, with one value a line");
  }
  if (whole.find(kUser) == kNone && whole.find(kValue) == kNone) {
    fixed_ = build(1);
  }
}

std::string_view RequestTemplate::render(std::uint64_t user, std::string& scratch) const {
  if (!fixed_.empty()) {
    return fixed_;
  }
  scratch = build(user);
  return scratch;
}

std::string RequestTemplate::body(std::uint64_t user) const { return fill(body_, user, escape_in_body_); }

std::string RequestTemplate::fill(std::string_view text, std::uint64_t user, Escape escape) const {
  std::string filled = replace_all(text, kUser, std::to_string(user));
  if (filled.find(kValue) == kNone) {
    return filled;
  }
  const std::string& value = values_[(user - 1) % values_.size()];
  return replace_all(filled, kValue, escape != nullptr ? escape(value) : value);
}

std::string RequestTemplate::build(std::uint64_t user) const {
  std::string wire = method_ + ' ' + fill(target_, user, percent_encode) + " HTTP/1.1\r\n" +
                     fill(header_lines_, user, nullptr);
  if (!sends_body_) {
    return wire + "\r\n";
  }
  const std::string content = body(user);
  return wire + "Content-Length: " + std::to_string(content.size()) + "\r\n\r\n" + content;
}

}  // namespace eleventh::loadgen
