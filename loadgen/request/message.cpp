#include "loadgen/request/message.h"

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"

namespace eleventh::loadgen {
namespace {

std::string content_type(const Request& request) {
  if (const std::string* stated = request.header("content-type")) {
    return to_lower(*stated);
  }
  return looks_like_json(*request.body) ? "application/json" : "application/x-www-form-urlencoded";
}

std::string filled_body(const Request& request, const Variables& variables) {
  const std::string type = content_type(request);
  if (type.contains("json")) {
    return fill(*request.body, variables, Escape::kJson);
  }
  return fill(*request.body, variables, type.contains("urlencoded") ? Escape::kPercent : Escape::kNone);
}

// Framing and the WebSocket handshake are ours to state.
bool is_ours(std::string_view name, bool websocket) {
  return name == "content-length" || name == "transfer-encoding" ||
         (websocket && (name == "connection" || name == "upgrade" || name == "sec-websocket-key" ||
                        name == "sec-websocket-version"));
}

std::vector<Header> default_headers(const Request& request, const Variables& variables) {
  const Url& url = request.url;
  std::vector<Header> headers{{"Host", url.authority}, {"User-Agent", "eleventh-loadgen"}, {"Accept", "*/*"}};
  if (!url.credentials.empty()) {
    headers.push_back({"Authorization", "Basic " + to_base64(fill(url.credentials, variables))});
  }
  if (request.body && !url.websocket()) {
    headers.push_back({"Content-Type", content_type(request)});
  }
  std::erase_if(headers, [&](const Header& header) { return request.header(to_lower(header.name)); });
  return headers;
}

void add_cookies(Message& message, const CookieJar& cookies) {
  const auto stated = std::ranges::find_if(
      message.headers, [](const Header& header) { return equals_lower(header.name, "cookie"); });
  if (stated != message.headers.end()) {
    stated->value = cookies.header_for(message.url, stated->value);
  } else if (std::string value = cookies.header_for(message.url, ""); !value.empty()) {
    message.headers.push_back({"Cookie", std::move(value)});
  }
}

}  // namespace

bool Message::idempotent() const {
  return method == "GET" || method == "HEAD" || method == "PUT" || method == "DELETE" ||
         method == "OPTIONS" || method == "TRACE";
}

Message build_message(const Request& request, const Variables& variables, const CookieJar& cookies) {
  Message message{request.effective_method(), request.url, default_headers(request, variables)};
  if (!is_http_token(message.method)) {
    throw UsageError("the method must be one word, such as POST");
  }
  message.url.target = fill(request.url.target, variables, Escape::kPercent);
  const bool websocket = request.url.websocket();
  for (const Header& header : request.headers) {
    std::string value = fill(header.value, variables);
    if ((!value.empty() || header.sent_if_empty) && !is_ours(to_lower(header.name), websocket)) {
      message.headers.push_back({header.name, std::move(value)});
    }
  }
  add_cookies(message, cookies);

  message.grpc = request.is_grpc();
  std::string body;
  if (request.body && !websocket) {
    body = message.grpc ? *request.body : filled_body(request, variables);
  }
  const bool method_has_body =
      message.method == "POST" || message.method == "PUT" || message.method == "PATCH";
  if (!websocket && !message.grpc && (request.body || method_has_body)) {
    message.headers.push_back({"Content-Length", std::to_string(body.size())});
  }

  message.http1 = fmt::format("{} {} HTTP/1.1\r\n", message.method, message.url.target);
  for (const Header& header : message.headers) {
    if (has_control_character(header.value)) {
      throw UsageError(fmt::format("the {} header holds a line break or control character", header.name));
    }
    message.http1 += fmt::format("{}: {}\r\n", header.name, header.value);
  }
  message.http1 += "\r\n";
  message.head_size = message.http1.size();
  message.http1 += body;
  return message;
}

std::string build_text_message(std::string_view text, const Variables& variables) {
  // Socket.IO puts digits before its JSON.
  const std::string_view payload = text.substr(std::min(text.find_first_not_of("0123456789"), text.size()));
  return fill(text, variables, looks_like_json(payload) ? Escape::kJson : Escape::kNone);
}

bool looks_like_json(std::string_view body) {
  body = trim(without_bom(body));
  return body.starts_with('{') || body.starts_with('[');
}

}  // namespace eleventh::loadgen
