#include "eleventh/http/test_client.h"

#include <sys/socket.h>

#include <array>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <system_error>

#include "eleventh/threads/this_thread.h"
#include "http/client_link.h"
#include "http/server_core.h"
#include "http/text.h"

namespace eleventh {
namespace {

using detail::take_until;

constexpr Duration kPatience = std::chrono::seconds(30);

// In the form that this library writes. Nothing for a comment, or a block with no data.
std::optional<ReceivedEvent> parse_event(std::string_view block) {
  ReceivedEvent event;
  bool has_data = false;
  while (!block.empty()) {
    std::string_view value = take_until(block, '\n');
    const std::string_view field = take_until(value, ':');
    if (value.starts_with(' ')) value.remove_prefix(1);
    if (field == "event") event.type = value;
    if (field == "id") event.id = value;
    if (field == "data") event.data.append(std::exchange(has_data, true) ? "\n" : "").append(value);
  }
  return has_data ? std::optional(std::move(event)) : std::nullopt;
}

}  // namespace

TestStream::TestStream(std::unique_ptr<detail::ClientLink> link, std::shared_ptr<Event> ended)
    : link_(std::move(link)), ended_(std::move(ended)) {}

TestStream::TestStream(TestStream&&) noexcept = default;

TestStream::~TestStream() {
  link_.reset();
  const CancelShield shield;
  if (ended_) ended_->wait_for(kPatience);
}

std::optional<ReceivedEvent> TestStream::next(Duration timeout) {
  const Deadline deadline = deadline_after(timeout);
  while (true) {
    if (const size_t end = unread_.find("\n\n"); end != std::string::npos) {
      std::optional<ReceivedEvent> event = parse_event(std::string_view(unread_).substr(0, end));
      unread_.erase(0, end + 2);
      if (event) return event;
    } else if (const std::string more = link_->read_some(deadline); !more.empty()) {
      unread_ += more;
    } else {
      return std::nullopt;
    }
  }
}

TestClient::TestClient(const App& app, ServerOptions options) {
  app.seal();
  options.shutdown = &shutdown_;
  server_ = std::make_unique<detail::ServerCore>([&app](Exchange& exchange) { app.dispatch(exchange); },
                                                 std::move(options), detail::ServerCore::Clients::adopted);
}

TestClient::~TestClient() = default;

TestStream TestClient::begin(ClientRequest request, Deadline deadline) {
  request.headers.insert(request.headers.end(), headers.begin(), headers.end());
  std::string jar;
  for (const auto& [name, value] : cookies)
    jar.append(jar.empty() ? "" : "; ").append(name + "=").append(value);
  if (!jar.empty()) request.headers.emplace_back("Cookie", jar);
  detail::check_request(request, request.url);

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pair of sockets");
  TestStream stream(std::make_unique<detail::ClientLink>(ends[0]), server_->adopt(ends[1]));
  stream.response_ = stream.link_->begin(request, request.url, "localhost", SIZE_MAX, deadline);
  keep_cookies(stream.response_);
  return stream;
}

void TestClient::keep_cookies(const ClientResponse& response) {
  for (const auto& [header, line] : response.headers) {
    if (!detail::equal_ignoring_case(header, "Set-Cookie")) continue;
    std::string_view attributes = line;
    std::string_view value = take_until(attributes, ';');
    const std::string name(take_until(value, '='));
    if (attributes.contains("Max-Age=0")) {
      cookies.erase(name);
    } else {
      cookies[name] = value;
    }
  }
}

ClientResponse TestClient::send(ClientRequest request) {
  const Deadline deadline = deadline_after(kPatience);
  TestStream stream = begin(std::move(request), deadline);
  stream.response_.body = stream.link_->read_all(deadline);
  stream.link_.reset();
  if (!std::exchange(stream.ended_, nullptr)->wait_until(deadline))
    throw TimedOut("the request did not end after its response");
  return std::move(stream.response_);
}

ClientResponse TestClient::get(std::string path) { return send({.url = std::move(path)}); }

ClientResponse TestClient::post_json(std::string path, std::string json) {
  return send({"POST", std::move(path), {{"Content-Type", "application/json"}}, std::move(json)});
}

ClientResponse TestClient::post_form(std::string path,
                                     const std::vector<std::pair<std::string, std::string>>& fields) {
  const auto encoded = [](const std::string& text) {
    return boost::urls::encode(text, boost::urls::unreserved_chars);
  };
  std::string body;
  for (const auto& [name, value] : fields)
    body.append(body.empty() ? "" : "&").append(encoded(name) + "=" + encoded(value));
  return send({"POST", std::move(path), {{"Content-Type", "application/x-www-form-urlencoded"}}, body});
}

TestStream TestClient::events(std::string path) {
  const Deadline deadline = deadline_after(kPatience);
  TestStream stream = begin({.url = std::move(path)}, deadline);
  if (stream.response_.header("Content-Type") != "text/event-stream")
    stream.response_.body = stream.link_->read_all(deadline);
  return stream;
}

}  // namespace eleventh
