#include "conformance/engine/scene.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "conformance/base/errors.h"

namespace eleventh::conformance {

Scene::Scene(Trial& trial, Subject& subject, json::object app)
    : trial_(trial), subject_(subject), prefix_(trial.lab().next_prefix()), address_(subject.address()) {
  const auto& installed = trial.lab().last_app() = std::move(app);
  address_.port = parse_port(subject_.call("app", installed), address_.port);
}

std::string Scene::wire_id(std::string_view request) const {
  return request.empty() ? "" : prefix_ + std::string(request);
}

std::string Scene::id_header(std::string_view request) const {
  return fmt::format("X-Request: {}\r\n", wire_id(request));
}

Client& Scene::get(const std::string& request, std::string_view route, std::string_view headers) {
  auto& client = clients_.try_emplace(request, address_, trial_.timing().patience()).first->second;
  client.send("GET", fmt::format("/{}", route.empty() ? request : route), id_header(request).append(headers));
  return client;
}

const Response& Scene::read(const std::string& request, const std::function<bool(const Response&)>& enough) {
  auto& client = clients_.at(request);
  if (!client.read_until(enough, trial_.patience()) && client.socket().open()) {
    trial_.timed_out();
  }
  return client.response();
}

void Scene::open(std::string_view request, std::string_view gate) {
  subject_.call("open", {{"request", wire_id(request)}, {"gate", gate}});
}

const Event* Scene::find(std::string_view request, std::string_view kind, std::string_view name) const {
  const auto found = std::ranges::find_if(events_, [&](const Event& event) {
    return event.request == request && event.kind == kind && (name.empty() || event.name == name);
  });
  return found == events_.end() ? nullptr : &*found;
}

int Scene::count(std::string_view kind, std::string_view name) const {
  return static_cast<int>(std::ranges::count_if(events_, [&](const Event& event) {
    return event.kind == kind && (name.empty() || event.name == name);
  }));
}

bool Scene::await(const std::function<bool()>& holds) {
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

const Event* Scene::await(std::string_view request, std::string_view kind, std::string_view name) {
  await([&] { return find(request, kind, name) != nullptr || find(request, "end") != nullptr; });
  return find(request, kind, name);
}

void Scene::watch(Duration span) {
  const auto deadline = Clock::now() + span;
  while (Clock::now() < deadline) {
    poll(until(deadline));
  }
}

bool Scene::poll(Duration wait) {
  const auto reply = subject_.exchange("events", fmt::format(R"({{"from":{},"wait_ms":{}}})", events_.size(),
                                                             std::min(wait, kLongestPoll).count()));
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
    events_.push_back(std::move(event));
  }
  return !news.empty();
}

void Scene::localise(std::string& id) const {
  if (id.starts_with(prefix_)) {
    id.erase(0, prefix_.size());
  }
}

}  // namespace eleventh::conformance
