#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "loadgen/client/client.h"
#include "loadgen/client/identity.h"
#include "loadgen/scenario/scenario.h"
#include "loadgen/transport/channel.h"

namespace eleventh::loadgen {

// What the users of one scenario share: its servers, its HTTP/2 connections, and the requests that
// are the same for all.
class Site {
 public:
  // Looks up the servers that the scenario names. Throws UsageError or NoJudgement.
  Site(Network& network, Scenario scenario);

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }

  // Throws NoJudgement if the host cannot be found.
  Server& server_of(const Url& url) { return network_->server(url, scenario_.trust); }

  // What `identity` sends in a step. Throws UsageError if a captured value cannot be sent.
  [[nodiscard]] std::shared_ptr<const Message> request_of(std::size_t step, const Identity& identity,
                                                          bool anonymous) const;

  std::unique_ptr<Channel> open_channel(const Url& url, const UserOptions& user, Channel::Listener& listener);

 private:
  Network* network_;
  Scenario scenario_;
  std::vector<std::shared_ptr<const Message>> common_requests_;  // Null for a step with placeholders.
  std::map<std::tuple<Server*, std::uint32_t, bool>, std::weak_ptr<Http2Connection>> http2_connections_;
};

// What a browser asks for next, when `previous` is answered with a redirect. Throws UsageError.
Message follow_redirect(const Message& previous, int status, std::string_view location, const Request& stated,
                        const Identity& identity);

}  // namespace eleventh::loadgen
