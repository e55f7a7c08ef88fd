#include "loadgen/client/site.h"

#include <utility>

#include "loadgen/base/text.h"

namespace eleventh::loadgen {
namespace {

void remove_header(Request& request, std::string_view lower_name) {
  std::erase_if(request.headers, [&](const Header& header) { return equals_lower(header.name, lower_name); });
}

// A server must not get at a user's variables by naming them in a URL.
std::string without_placeholders(std::string_view url) { return replace_all(url, "{", "%7B"); }

// The headers were written for one server, and any of them may be a credential.
void move_to(Request& request, Url url) {
  if (!url.same_origin(request.url)) {
    std::erase_if(request.headers, [](const Header& header) {
      const std::string name = to_lower(header.name);
      return !name.starts_with("accept") && name != "content-type" && name != "user-agent";
    });
  } else if (url.credentials.empty()) {
    url.credentials = request.url.credentials;
  }
  request.url = std::move(url);
}

}  // namespace

Site::Site(Network& network, Scenario scenario) : network_(&network), scenario_(std::move(scenario)) {
  scenario_.check();
  for (const ScenarioStep& step : scenario_.steps) {
    std::shared_ptr<const Message>& common = common_requests_.emplace_back();
    if (step.request && step.captured_url.empty()) {
      server_of(step.request->url);
      Message message = build_message(*step.request, {}, {});
      if (placeholders_in(message.http1).empty() && placeholders_in(message.url.credentials).empty()) {
        common = std::make_shared<const Message>(std::move(message));
      }
    }
  }
}

std::shared_ptr<const Message> Site::request_of(std::size_t step, const Identity& identity,
                                                bool anonymous) const {
  if (common_requests_[step] && identity.cookies.cookies().empty() && !anonymous) {
    return common_requests_[step];
  }
  Request request = *scenario_.steps[step].request;
  if (const std::string& reference = scenario_.steps[step].captured_url; !reference.empty()) {
    const auto rest = reference.find("}}") + 2;  // The first placeholder is a URL, and is not escaped.
    Url url = request.url.follow(without_placeholders(fill(reference.substr(0, rest), identity.variables)) +
                                 reference.substr(rest));
    url.set_websocket(request.url.websocket());
    move_to(request, std::move(url));
  }
  if (anonymous) {
    remove_header(request, "cookie");
  }
  return std::make_shared<const Message>(build_message(request, identity.variables, identity.cookies));
}

std::unique_ptr<Channel> Site::open_channel(const Url& url, const UserOptions& user,
                                            Channel::Listener& listener) {
  Server& server = server_of(url);
  const DialOptions options{.narrow = user.slow_reader, .redial = user.redial};
  if (url.websocket()) {
    return open_websocket(*network_, server, options, listener);
  }
  if (!scenario_.http2) {
    return open_http1(*network_, server, options, listener);
  }
  std::weak_ptr<Http2Connection>& shared =
      http2_connections_[{&server, user.connection.value_or(0), user.slow_reader}];
  std::shared_ptr<Http2Connection> connection = shared.lock();
  if (!connection) {
    shared = connection = make_http2_connection(*network_, server, options);
  }
  return open_http2(std::move(connection), listener);
}

Message follow_redirect(const Message& previous, int status, std::string_view location, const Request& stated,
                        const Identity& identity) {
  Request next = stated;
  move_to(next, previous.url.follow(without_placeholders(location)));
  next.url.set_websocket(false);
  next.method = previous.method;
  const bool becomes_get = status == 303 ? next.method != "HEAD" : status <= 302 && next.method == "POST";
  if (becomes_get || previous.method != stated.effective_method()) {
    next.method = "GET";
    next.body.reset();
    remove_header(next, "content-type");
  }
  return build_message(next, identity.variables, identity.cookies);
}

}  // namespace eleventh::loadgen
