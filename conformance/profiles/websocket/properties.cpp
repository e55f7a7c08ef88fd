#include <fmt/format.h>

#include <map>
#include <utility>

#include "conformance/base/text.h"
#include "conformance/engine/deployment.h"
#include "conformance/profiles/properties.h"

namespace eleventh::conformance {
namespace {

json::object endpoint() { return {{"kind", "websocket"}, {"id", "socket"}, {"path", "/socket"}}; }

json::object socket_app(Objects messages) {
  json::object settings;
  settings["steps"] = array_of(std::move(messages));
  return app_of({endpoint()}, std::move(settings));
}

// A connection that has asked for the upgrade, and has its answer if one came.
Client& upgrade(Deployment& deployment, std::string_view id, std::string_view path = "socket") {
  auto& client = deployment.get(std::string(id), path,
                                "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                                "Sec-WebSocket-Key: ZWxldmVudGggdXNlciAxMQ==\r\n");
  deployment.read(std::string(id), [](const Response& response) { return response.status != 0; });
  return client;
}

bool upgraded(const Client& client) { return client.response().status == 101; }

// One masked text frame, of under 126 bytes.
std::string frame_of(std::string_view text) {
  constexpr std::string_view kMask = "11th";
  std::string frame{'\x81', static_cast<char>(0x80U | text.size())};
  frame += kMask;
  for (std::size_t at = 0; at < text.size(); ++at) {
    frame += static_cast<char>(text[at] ^ kMask[at % kMask.size()]);
  }
  return frame;
}

Case generate_conversations() {
  Objects connections;
  for (int left = draw::sized(2, 40); left > 0; --left) {
    connections.push_back({{"before", draw::between(1, 3)}, {"behind", draw::between(1, 4)}});
  }
  return {{"connections", array_of(std::move(connections))}};
}

// What one connection's handlers did, such as "m1 /m1 block".
std::string handling(const Deployment& deployment, const std::string& id) {
  std::string text;
  for (const auto& event : deployment.events()) {
    if (event.request == id && (event.kind == "enter" || event.kind == "leave")) {
      text += fmt::format("{}{} ", event.kind == "leave" ? "/" : "", event.name);
    }
  }
  return text;
}

void require_own_threads(const Deployment& deployment, Trial& trial) {
  std::map<std::string, std::string> threads;
  std::map<std::string, std::string> owners;
  bool own = true;
  for (const auto& event : deployment.events()) {
    if (event.kind == "enter") {
      const auto& thread = thread_of(event);
      own = own && threads.try_emplace(event.request, thread).first->second == thread &&
            owners.try_emplace(thread, event.request).first->second == event.request;
    }
  }
  trial.require(own, {{"WS-1"}}, "each connection has one thread of its own", "they change or share threads");
}

// Each connection sends all its messages at once, and one in the middle blocks.
void run_conversations(const Case& input, Trial& trial) {
  constexpr int kMost = 4;
  Objects steps{step("block", {wait_at("hold")})};
  for (int nth = 1; nth <= 2 * kMost; ++nth) {
    steps.push_back(step(fmt::format("m{}", nth)));
  }
  Deployment deployment(trial, socket_app(std::move(steps)));
  struct Due {
    std::string id;
    std::string while_blocked;
    std::string at_the_end;
  };
  std::vector<Due> connections;
  for (const auto& each : list_at(input, "connections")) {
    Due due{fmt::format("c{}", connections.size() + 1)};
    const int before = count_at(each.as_object(), "before", kMost);
    std::string frames;
    for (int nth = 0; nth <= before + count_at(each.as_object(), "behind", kMost); ++nth) {
      const auto name = nth == before ? "block" : fmt::format("m{}", nth < before ? nth + 1 : nth);
      frames += frame_of(name);
      due.while_blocked = nth == before ? due.at_the_end + "block " : due.while_blocked;
      due.at_the_end += fmt::format("{0} /{0} ", name);
    }
    auto& client = upgrade(deployment, due.id);
    trial.require(upgraded(client), {{"WS-1"}}, due.id + " connects",
                  "it gets " + client.response().describe());
    client.socket().write(frames);
    trial.require(deployment.await([&] { return deployment.find(due.id, "waiting") != nullptr; }), {{"WS-1"}},
                  fmt::format("{} is handled, with {} others blocked", due.id, connections.size()),
                  "it is held up");
    connections.push_back(std::move(due));
  }
  deployment.watch(trial.timing().quiet());
  const auto require_handling = [&](const std::string& id, const std::string& due) {
    trial.require(handling(deployment, id) == due, {{"WS-1"}}, id + ": " + due,
                  id + ": " + handling(deployment, id));
  };
  for (const auto& due : connections) {
    require_handling(due.id, due.while_blocked);
  }
  for (const auto& due : connections) {
    deployment.open(due.id, "hold");
    deployment.await([&] { return handling(deployment, due.id).size() >= due.at_the_end.size(); });
    require_handling(due.id, due.at_the_end);
  }
  require_own_threads(deployment, trial);
  if (connections.size() > 1) {
    trial.exercised("WS-1");
  }
}

void run_contexts(const Case& input, Trial& trial) {
  const int messages = count_at(input, "messages");
  Objects steps;
  for (int nth = 1; nth <= messages; ++nth) {
    Objects actions{action("recall", {{"name", fmt::format("state{}", nth)}}), action("remember"),
                    around("on_close", step(fmt::format("close{}", nth)))};
    if (nth == messages && flag_at(input, "last_throws")) {  // The connection may end with it.
      actions.push_back(throw_error());
    }
    steps.push_back(step(fmt::format("m{}", nth), std::move(actions)));
  }
  Deployment deployment(trial, socket_app(std::move(steps)));
  auto& client = upgrade(deployment, "c1");
  Trial::assume(upgraded(client));
  for (int nth = 1; nth <= messages; ++nth) {
    const auto message = fmt::format("m{}", nth);
    const auto close_task = fmt::format("close{}", nth);
    client.socket().write(frame_of(message));
    Trial::assume(deployment.await([&] { return deployment.find("c1", "leave", message) != nullptr; }));
    const auto* state = deployment.find("c1", "value", fmt::format("state{}", nth));
    trial.require(state != nullptr && state->value.empty(), {{"WS-2"}}, message + " has a new context",
                  state != nullptr ? "it has the state of an earlier message" : "it has none");
    deployment.await([&] { return deployment.find("c1", "leave", close_task) != nullptr; });
    const auto* closed = deployment.find("c1", "enter", close_task);
    trial.require(closed != nullptr && closed->index > deployment.find("c1", "leave", message)->index,
                  {{"WS-2"}}, message + "'s close task runs when its handler ends", "it does not");
  }
  trial.require(deployment.count("enter", "close1") == 1, {{"WS-2"}}, "no close task runs twice",
                "the first does");
  if (messages > 1) {
    trial.exercised("WS-2");
  }
}

Case generate_guards() {
  Objects guards;
  for (int left = draw::between(1, 4); left > 0; --left) {
    guards.push_back({{"sends", draw::percent(20)}, {"throws", draw::percent(15)}});
  }
  return {{"guards", array_of(std::move(guards))}};
}

// The first guard is onRequest, and each of the rest is the before hook of one more nested block.
void run_guards(const Case& input, Trial& trial) {
  const auto& guards = list_at(input, "guards");
  Objects items{endpoint()};
  std::string path = "socket";
  std::string refuser;
  for (auto nth = guards.size(); nth > 0; --nth) {
    const auto& guard = guards[nth - 1].as_object();
    const auto id = fmt::format("guard{}", nth);
    Objects actions;
    if (flag_at(guard, "sends") || flag_at(guard, "throws")) {
      actions.push_back(flag_at(guard, "sends") ? action("send", {{"status", 403}, {"body", "no"}})
                                                : throw_error());
      refuser = id;
    }
    items.insert(items.begin(), hook(nth == 1 ? "on_request" : "before", id, std::move(actions)));
    if (nth > 2) {
      items = {{{"kind", "block"}, {"path", "/in"}, {"items", array_of(std::move(items))}}};
      path.insert(0, "in/");
    }
  }
  Deployment deployment(trial, app_of(std::move(items)));
  const auto& client = upgrade(deployment, "c1", path);
  if (refuser.empty()) {
    Trial::assume(upgraded(client));
    deployment.poll(Duration::zero());
    for (std::size_t nth = 1; nth <= guards.size(); ++nth) {
      const auto id = fmt::format("guard{}", nth);
      trial.require(deployment.find("c1", "leave", id) != nullptr, {{"WS-3"}},
                    id + " runs before the upgrade", "it has not run");
    }
  } else {
    trial.require(!upgraded(client), {{"WS-3"}}, refuser + " refuses the upgrade", "the client gets a 101");
    trial.exercised("WS-3");
  }
}

}  // namespace

Properties websocket_properties() {
  const auto contexts = []() {
    return Case{{"messages", draw::between(2, 6)}, {"last_throws", draw::percent(40)}};
  };
  return {{"socket-threads", {"WS-1"}, 4, generate_conversations, run_conversations},
          {"socket-contexts", {"WS-2"}, 20, contexts, run_contexts},
          {"socket-guards", {"WS-3"}, 60, generate_guards, run_guards}};
}

}  // namespace eleventh::conformance
