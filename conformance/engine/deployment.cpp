#include "conformance/engine/deployment.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "conformance/base/errors.h"
#include "conformance/engine/features.h"

namespace eleventh::conformance {

Deployment::Deployment(Trial& trial, Subject& subject, const json::object& app)
    : trial_(trial),
      subject_(subject),
      prefix_(trial.environment().next_prefix()),
      address_(subject.address()) {
  for (const auto& feature : subject.hello().absent) {
    if (uses_feature(app, feature)) trial.outcome().needs = feature;
  }
  Trial::assume(trial.outcome().needs.empty());
  address_.port = parse_port(trial.environment().install(subject_, app), address_.port);
}

std::string Deployment::wire_id(std::string_view request) const {
  return request.empty() ? "" : prefix_ + std::string(request);
}

std::string Deployment::id_header(std::string_view request) const {
  return fmt::format("X-Request: {}\r\n", wire_id(request));
}

bool Deployment::send(const std::string& request, std::string_view method, std::string_view path,
                      std::string_view headers, const std::string& previous) {
  auto kept = clients_.extract(previous);
  const bool reuses = kept && kept.mapped().reusable();
  if (reuses) {
    kept.key() = request;
    clients_.insert(std::move(kept));
  }
  auto& client = clients_.try_emplace(request, address_, trial_.timing().patience()).first->second;
  client.send(method, path, id_header(request).append(headers));
  return reuses;
}

Client& Deployment::get(const std::string& request, std::string_view route, std::string_view headers) {
  send(request, "GET", fmt::format("/{}", route.empty() ? request : route), headers);
  return client(request);
}

Client& Deployment::get_after(const std::string& previous, const std::string& request, std::string_view route,
                              std::string_view headers) {
  const bool reused = send(request, "GET", fmt::format("/{}", route), headers, previous);
  auto& client = clients_.at(request);
  if (!reused) return client;
  const auto arrived = [&] {
    poll(Duration(2));
    return find(request, "enter") != nullptr;
  };
  const auto closed = [&] {
    return !client.read_until([](const Response& response) { return response.status != 0; },
                              Duration::zero()) &&
           !client.socket().open();
  };
  trial_.eventually([&] { return arrived() || closed(); });
  if (arrived() || !closed()) return client;
  // A server may close a kept connection unannounced. The request then never reached the app.
  forget(request);
  return get(request, route, headers);
}

const Response& Deployment::read(const std::string& request,
                                 const std::function<bool(const Response&)>& enough) {
  auto& client = clients_.at(request);
  if (!client.read_until(enough, trial_.patience()) && client.socket().open()) {
    trial_.timed_out();
  }
  return client.response();
}

void Deployment::open(std::string_view request, std::string_view gate) {
  subject_.call("open", {{"request", wire_id(request)}, {"gate", gate}});
}

const std::vector<const Event*>& Deployment::events_of(std::string_view request) const {
  static const std::vector<const Event*> kNone;
  const auto found = by_request_.find(request);
  return found != by_request_.end() ? found->second : kNone;
}

const Event* Deployment::find(std::string_view request, std::string_view kind, std::string_view name) const {
  for (const auto* event : events_of(request)) {
    if (event->kind == kind && (name.empty() || event->name == name)) return event;
  }
  return nullptr;
}

int Deployment::count(std::string_view kind, std::string_view name) const {
  return static_cast<int>(std::ranges::count_if(events_, [&](const Event& event) {
    return event.kind == kind && (name.empty() || event.name == name);
  }));
}

bool Deployment::await(const std::function<bool()>& holds) {
  const auto give_up = Clock::now() + trial_.patience() * kMaxPatiences;
  auto deadline = Clock::now() + trial_.patience();
  while (!holds()) {
    const auto left = until(std::min(deadline, give_up));
    if (poll(left) && Clock::now() < give_up) {
      deadline = Clock::now() + trial_.patience();
    } else if (left == Duration::zero()) {
      trial_.timed_out();
      return false;
    }
  }
  return true;
}

const Event* Deployment::await(std::string_view request, std::string_view kind, std::string_view name) {
  await([&] { return find(request, kind, name) != nullptr || find(request, "end") != nullptr; });
  return find(request, kind, name);
}

void Deployment::watch(Duration span) {
  const auto deadline = Clock::now() + span;
  while (Clock::now() < deadline) {
    poll(until(deadline));
  }
}

bool Deployment::poll(Duration wait) {
  const auto earliest = std::exchange(last_poll_, Clock::now());
  const auto reply = subject_.exchange("events", fmt::format(R"({{"from":{},"wait_ms":{}}})", events_.size(),
                                                             std::min(wait, kLongestPoll).count()));
  const auto latest = Clock::now();
  auto news = parse_events(parse_message(reply));
  trace_bytes_ += news.empty() ? 0 : reply.size();
  if (events_.size() + news.size() > kMaxTraceEvents || trace_bytes_ > kMaxTraceBytes) {
    throw NoJudgement(fmt::format("the trace of one app is past the limit of {} events or {} MiB",
                                  kMaxTraceEvents, kMaxTraceBytes >> 20));
  }
  for (auto& event : news) {
    localise(event.request);
    localise(event.context);
    localise(event.state);
    event.index = events_.size();
    event.earliest = earliest;
    event.latest = latest;
    const auto& kept = events_.emplace_back(std::move(event));
    by_request_[kept.request].push_back(&kept);
  }
  return !news.empty();
}

void Deployment::localise(std::string& id) const {
  if (id.starts_with(prefix_)) {
    id.erase(0, prefix_.size());
  }
}

}  // namespace eleventh::conformance
