#include "conformance/profiles/lifecycle/drive.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "conformance/base/errors.h"

namespace eleventh::conformance::lifecycle {
namespace {

// How often a wait for events looks at the socket, when the socket matters.
constexpr Duration kGlance{5};

bool has_begun(const Response& response) { return response.status != 0; }

// One request on its way through the app.
class RequestDriver {
 public:
  RequestDriver(const Plan& plan, const Call& call, Deployment& deployment, Trial& trial)
      : plan_(plan), call_(call), deployment_(deployment), trial_(trial) {}

  // Takes over `kept`, the connection of the request before, if that is still good.
  void start(std::unique_ptr<Client> kept, bool last) {
    last_ = last;
    unconfirmed_reuse_ = kept && kept->reusable();
    client_ = unconfirmed_reuse_ ? std::move(kept) : connect();
    seen_.sent_at = cursor_ = deployment_.events().size();
    client_->send(call_.method, call_.target_text(),
                  fmt::format("{}{}{}", deployment_.id_header(call_.id), call_.headers,
                              last ? "Connection: close\r\n" : ""));
    // The trace is usually whole once the response is here, and then takes one message to read.
    if (!plan_.has_gates() && !plan_.in_waves()) client_->socket().readable(kGlance);
  }

  // Waits until the request stands at a gate or has ended. False if nothing happens for `limit`.
  bool advance(Duration limit) {
    const auto give_up = Clock::now() + limit * kMaxPatiences;
    auto deadline = Clock::now() + limit;
    while (!at_stop()) {
      bool progress = deployment_.poll(plan_.padded() || unconfirmed_reuse_ ? kGlance : until(deadline));
      if (!at_stop()) {
        progress = (unconfirmed_reuse_ ? resend_if_dropped() : plan_.padded() && read_slowly()) || progress;
      }
      if (progress && Clock::now() < give_up) {
        deadline = Clock::now() + limit;
      } else if (Clock::now() >= deadline) {
        return false;
      }
    }
    return true;
  }

  bool parked() const { return gate_ != nullptr; }
  bool ended() const { return seen_.ended; }

  void pass_gate() {
    const auto* gate = std::exchange(gate_, nullptr);
    const auto* step = plan_.find(gate->name);
    const auto stage = step != nullptr ? step->stage : Stage::kClose;
    if (!call_.leave.empty() && !seen_.left) {
      leave(stage < Stage::kAfter);
    } else if (!seen_.left && stage < Stage::kAfter) {
      seen_.gates.push_back({gate, client_->read_until(has_begun, Duration::zero())});
    } else if (!seen_.left && stage == Stage::kAfter && !trial_.outcome().timed_out &&
               trial_.environment().awaits("HOOK-4", kSentLate)) {
      seen_.gates.push_back({gate, read_patiently(has_begun)});
    }
    deployment_.open(call_.id, gate->name);
  }

  // Reads what is left on the wire.
  ClientObservation finish() {
    if (!seen_.left) {
      const bool complete = seen_.ended ? read_patiently(&Response::complete)
                                        : client_->read_until(&Response::complete, Duration::zero());
      client_->read_rest(Duration::zero());
      if (complete && last_ && client_->socket().open()) {
        client_->socket().finish_writing();
        client_->read_rest(trial_.timing().quiet());
      }
      seen_.response = client_->response();
      seen_.surplus = client_->surplus();
    }
    return std::move(seen_);
  }

  std::unique_ptr<Client> release_connection() { return std::move(client_); }

 private:
  std::unique_ptr<Client> connect() {
    auto client = std::make_unique<Client>(deployment_.address(), trial_.timing().patience());
    if (!client->socket().open()) {
      throw NoJudgement(fmt::format("the app takes no connection on port {}", deployment_.address().port));
    }
    return client;
  }

  bool at_stop() {
    while (!parked() && !ended() && cursor_ < deployment_.events().size()) {
      const auto& event = deployment_.events()[cursor_++];
      if (event.request == call_.id) {
        unconfirmed_reuse_ = false;
        gate_ = event.kind == "waiting" ? &event : nullptr;
        seen_.ended = event.kind == "end";
      }
    }
    return parked() || ended();
  }

  // A server may close a kept connection unannounced. The request then never reached the app.
  bool resend_if_dropped() {
    if (client_->read_until(has_begun, Duration::zero()) || client_->socket().open()) {
      return false;
    }
    deployment_.watch(trial_.timing().quiet());
    if (!at_stop() && unconfirmed_reuse_) {
      start(nullptr, last_);
    }
    return true;
  }

  // Lets the sender sit on a full socket for a while; then reads on, or leaves.
  bool read_slowly() {
    if (!client_->socket().readable(Duration::zero())) {
      return false;
    }
    first_byte_ = first_byte_.value_or(Clock::now());
    if (since(*first_byte_) < trial_.timing().quiet() * 3) {
      return true;
    }
    if (!call_.leave.empty()) {
      leave(/*early=*/true);
      return true;
    }
    const auto had = client_->response().body.size();
    client_->read_until(&Response::complete, kGlance);
    return client_->response().body.size() > had;
  }

  bool read_patiently(const std::function<bool(const Response&)>& enough) {
    const bool arrived = client_->read_until(enough, trial_.patience());
    if (!arrived && client_->socket().open() && client_->response().fault.empty()) {
      trial_.timed_out();
    }
    return arrived;
  }

  void leave(bool early) {
    client_->socket().close(call_.leave == "reset");
    deployment_.poll(Duration::zero());  // A round trip, in which a server with an event loop notices.
    seen_.left = true;
    seen_.left_early = early;
  }

  const Plan& plan_;
  const Call& call_;
  Deployment& deployment_;
  Trial& trial_;
  std::size_t cursor_ = 0;
  std::unique_ptr<Client> client_;
  bool last_ = false;
  // Sent on a kept connection, and not yet seen in the trace.
  bool unconfirmed_reuse_ = false;
  const Event* gate_ = nullptr;
  std::optional<Clock::time_point> first_byte_;
  ClientObservation seen_;
};

using ClientObservations = std::vector<std::optional<ClientObservation>>;

ClientObservations drive_in_turn(std::vector<RequestDriver>& drivers, Trial& trial) {
  ClientObservations seen(drivers.size());
  std::unique_ptr<Client> connection;
  for (std::size_t nth = 0; nth < drivers.size() && !trial.outcome().timed_out; ++nth) {
    auto& driver = drivers[nth];
    driver.start(std::move(connection), nth + 1 == drivers.size());
    while (driver.advance(trial.patience()) && !driver.ended()) {
      driver.pass_gate();
    }
    if (!driver.ended()) {
      trial.timed_out();
    }
    seen[nth] = driver.finish();
    connection = driver.release_connection();
  }
  return seen;
}

// That one request holds up another is THREAD-1's business: here the others just move on.
ClientObservations drive_together(std::vector<RequestDriver>& drivers, Trial& trial) {
  ClientObservations seen(drivers.size());
  const auto turn = std::min(trial.patience(), trial.timing().scaled(1000));
  for (auto& driver : drivers) {
    driver.start(nullptr, /*last=*/true);
    driver.advance(turn);
  }
  auto last_move = Clock::now();
  while (!std::ranges::all_of(drivers, &RequestDriver::ended) && since(last_move) < trial.patience()) {
    for (auto& driver : drivers) {
      const bool moves = driver.parked();
      if (moves) {
        driver.pass_gate();
      }
      if ((!driver.ended() && driver.advance(turn)) || moves) {
        last_move = Clock::now();
      }
    }
  }
  const bool had_timed_out = trial.outcome().timed_out;
  for (std::size_t nth = 0; nth < drivers.size() && trial.outcome().timed_out == had_timed_out; ++nth) {
    if (!drivers[nth].ended()) {
      trial.timed_out();
    }
    seen[nth] = drivers[nth].finish();
  }
  return seen;
}

// Nothing holds these back, so they contend for whatever the subject shares between requests.
ClientObservations drive_in_waves(std::vector<RequestDriver>& drivers, Trial& trial) {
  constexpr std::size_t kConnections = 8;
  ClientObservations seen(drivers.size());
  std::array<std::unique_ptr<Client>, kConnections> connections;
  for (std::size_t first = 0; first < drivers.size() && !trial.outcome().timed_out; first += kConnections) {
    const auto end = std::min(drivers.size(), first + kConnections);
    for (auto nth = first; nth < end; ++nth)
      drivers[nth].start(std::move(connections.at(nth - first)), false);
    for (auto nth = first; nth < end && !trial.outcome().timed_out; ++nth) {
      if (!drivers[nth].advance(trial.patience())) trial.timed_out();
      seen[nth] = drivers[nth].finish();
      connections.at(nth - first) = drivers[nth].release_connection();
    }
  }
  return seen;
}

// A server may close the connection after any response, and no rule says that it must read ahead. So the
// requests after the first are judged only as far as they are answered.
ClientObservations drive_pipelined(const Plan& plan, Deployment& deployment, Trial& trial) {
  const auto& calls = plan.calls();
  ClientObservations seen(calls.size());
  Client client(deployment.address(), trial.timing().patience());
  for (const auto& call : calls)
    client.write(call.method, call.target_text(), deployment.id_header(call.id).append(call.headers));
  for (std::size_t nth = 0; nth < calls.size(); ++nth) {
    client.expect_response_to(calls[nth].method);
    if (!client.read_until(&Response::complete, trial.timing().haste())) break;
    deployment.poll(Duration::zero());
    // Bytes that look like a response to a request that has not begun are the surplus of the one before.
    if (nth > 0 && !deployment.await([&] { return !deployment.events_of(calls[nth].id).empty(); })) {
      seen[nth - 1]->surplus = client.response().describe();
      break;
    }
    const bool ended = deployment.await(calls[nth].id, "end") != nullptr;
    seen[nth] = ClientObservation{.response = client.response(), .ended = ended};
    if (!ended) break;
  }
  // So that none of them reaches the next app.
  client.socket().finish_writing();
  client.read_rest(trial.timing().quiet());
  return seen;
}

}  // namespace

ClientObservations drive(const Plan& plan, Deployment& deployment, Trial& trial) {
  if (plan.pipelined()) return drive_pipelined(plan, deployment, trial);
  std::vector<RequestDriver> drivers;
  for (const auto& call : plan.calls()) {
    drivers.emplace_back(plan, call, deployment, trial);
  }
  if (plan.in_waves()) return drive_in_waves(drivers, trial);
  return plan.concurrent() ? drive_together(drivers, trial) : drive_in_turn(drivers, trial);
}

}  // namespace eleventh::conformance::lifecycle
