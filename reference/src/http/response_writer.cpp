#include "http/response_writer.h"

#include <array>
#include <charconv>
#include <ctime>

#include "http/text.h"

namespace eleventh::detail {
namespace {

// Formatted once a second.
std::string_view date_header() {
  constexpr size_t kSize = sizeof "Date: Thu, 01 Jan 1970 00:00:00 GMT\r\n" - 1;
  thread_local constinit time_t formatted = 0;
  thread_local constinit std::array<char, kSize> text{};
  if (const time_t now = time(nullptr); now != formatted) {
    ("Date: " + http_date(now) + "\r\n").copy(text.data(), kSize);
    formatted = now;
  }
  return {text.data(), kSize};
}

std::string_view status_line(int status) {
  // Never destroyed, as requests may be served while the process exits.
  static const auto& lines = *[] {
    auto* all = new std::array<std::string, 400>;
    for (int code = 200; code < 600; ++code) {
      (*all)[code - 200] =
          "HTTP/1.1 " + std::to_string(code) + " " + std::string(reason_phrase(code)) + "\r\n";
    }
    return all;
  }();
  return lines[status - 200];
}

void append_number(std::string& out, size_t number, int base) {
  std::array<char, 20> digits{};
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number, base).ptr - digits.data());
}

bool has_content(int status) { return status != 204 && status != 304; }

// All but the framing and the empty line.
void append_head(Connection& connection, const Response& response) {
  if (connection.body) connection.body->before_response();
  std::string& out = connection.output;
  bool typed = !has_content(response.status());
  bool dated = false;
  out.append(status_line(response.status()));
  for (const auto& [name, value] : response.headers()) {
    if (equal_ignoring_case(name, "Connection")) {
      if (equal_ignoring_case(value, "close")) connection.keep_alive = false;
      continue;
    }
    typed = typed || equal_ignoring_case(name, "Content-Type");
    dated = dated || equal_ignoring_case(name, "Date");
    out.append(name).append(": ").append(value).append("\r\n");
  }
  if (!dated) out.append(date_header());
  if (!typed) out.append("Content-Type: text/plain; charset=utf-8\r\n");
  if (connection.server.phase == ServerStatus::Phase::draining) connection.keep_alive = false;
  if (!connection.keep_alive) {
    out.append("Connection: close\r\n");
  } else if (!connection.http11) {
    out.append("Connection: keep-alive\r\n");
  }
}

}  // namespace

bool begin_sized(Connection& connection, const Response& response, size_t size) {
  append_head(connection, response);
  if (has_content(response.status())) {
    append_number(connection.output.append("Content-Length: "), size, 10);
    connection.output.append("\r\n\r\n");
  } else {
    connection.output.append("\r\n");
  }
  return !connection.head_only && has_content(response.status());
}

void send_response(Connection& connection, const Response& response, std::string_view body) {
  if (!begin_sized(connection, response, body.size())) body = {};
  connection.body_bytes_sent = body.size();
  if (connection.keep_alive && !connection.input.empty()) {
    connection.flush_soon(body);
  } else {
    connection.flush(body);
  }
}

void send_refusal(Connection& connection, const StatusError& error) {
  connection.keep_alive = false;
  send_response(connection, Response().status(error.status()), std::string(error.what()) + "\n");
}

bool begin_stream(Connection& connection, const Response& response) {
  if (!connection.http11) connection.keep_alive = false;
  append_head(connection, response);
  const bool content = has_content(response.status());
  connection.output.append(connection.http11 && content ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
  connection.body_open = content && !connection.head_only;
  return connection.body_open;
}

void append_chunk(Connection& connection, std::string_view bytes) {
  connection.body_bytes_sent += bytes.size();
  std::string& out = connection.output;
  if (!connection.http11 || bytes.empty()) {
    out.append(bytes);
    return;
  }
  append_number(out, bytes.size(), 16);
  out.append("\r\n").append(bytes).append("\r\n");
}

void end_stream(Connection& connection) {
  connection.body_open = false;
  if (connection.http11) connection.output.append("0\r\n\r\n");
}

}  // namespace eleventh::detail
