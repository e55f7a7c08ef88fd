// The stateful model of a server that is told to stop while requests come, finish and are abandoned.
//
// A case is {"signal": BOOL, "grace": BOOL, "failing_part": BOOL, "commands": [COMMAND...]}. A command is one
// of:
//   {"request": 1, "place": STAGE, "kept": BOOL, "transaction": BOOL}   it waits in that stage
//   {"finish": NTH_IN_FLIGHT}
//   {"depart": NTH_IN_FLIGHT}
//   {"stop": 1}   by the signal, if the case has one; any later one does nothing

#include <fmt/format.h>

#include <optional>

#include "conformance/engine/commands.h"
#include "conformance/profiles/properties.h"
#include "conformance/profiles/shared/pool_fixture.h"
#include "conformance/profiles/shutdown/stopping.h"

namespace eleventh::conformance::shutdown {
namespace {

// Cases of format 1 may give only a number of `requests`.
json::array commands_of(const Case& input) {
  if (!input.contains("requests")) return list_at(input, "commands");
  return array_of(Objects(count_at(input, "requests"), {{"request", 1}}));
}

class InFlight {
 public:
  InFlight(const Case& input, Trial& trial)
      : input_(input),
        trial_(trial),
        commands_(commands_of(input)),
        subject_(trial.environment().launch_alone()) {
    if (trial.declares("pool")) fixture_.emplace(trial).create_table();
  }

  void play() {
    deployment_.emplace(trial_, subject_, app());
    for (const auto& each : commands_) {
      const auto& command = each.as_object();
      if (command.contains("request") && !stopping_) begin(command);
      if (command.contains("finish") && !in_flight_.empty()) finish(take(count_at(command, "finish")));
      if (command.contains("depart") && !in_flight_.empty()) depart(take(count_at(command, "depart")));
      if (command.contains("stop") && !stopping_) stop();
    }
    if (!stopping_) stop();
    while (!in_flight_.empty()) finish(take(1));
    require_clean_end();
  }

 private:
  struct Request {
    std::string id;
    int number;
    const json::object* command;
  };

  bool signalled() const { return flag_at(input_, "signal"); }
  Blame blame() const {
    return stopping_->blame("STOP-4", "skipped",
                            flag_at(input_, "failing_part") ? RuleIds{"STOP-2"} : RuleIds{});
  }

  // After its gate, each writes its number to the database if there is one.
  json::object block_of(const json::object& command, int number) const {
    Objects work{wait_at("in-flight")};
    if (fixture_) work = {pool::ask_pid(), wait_at("in-flight"), fixture_->insert(number)};
    if (fixture_ && flag_at(command, "transaction"))
      work = {pool::transaction(step("held", std::move(work)), /*commit=*/true)};
    const auto send = action("send", {{"status", 200}, {"body", "finished"}});
    const auto place = text_at(command, "place");
    Objects items;
    if (place == "before" || place == "after") {
      items = {hook(place, "work", std::move(work)), route("go", {send})};
    } else if (place == "error") {
      work.push_back(send);
      items = {hook(place, "work", std::move(work)), route("go", {throw_error()})};
    } else {
      work.push_back(send);
      items = {route("go", std::move(work))};
    }
    return {{"kind", "block"}, {"path", fmt::format("/r{}", number)}, {"items", array_of(std::move(items))}};
  }

  json::object app() const {
    Objects items{route("quick")};
    for (const auto& command : commands_) {
      if (command.as_object().contains("request"))
        items.push_back(block_of(command.as_object(), static_cast<int>(items.size())));
    }
    auto settings = fixture_ ? fixture_->settings(static_cast<int>(items.size())) : json::object();
    const auto part = step("part", flag_at(input_, "failing_part") ? Objects{throw_error()} : Objects{});
    return app_of(std::move(items), with_shutdown(std::move(settings), grace(), ample_drain(trial_), {part}));
  }

  Duration grace() const { return flag_at(input_, "grace") ? trial_.timing().quiet() : Duration::zero(); }

  void begin(const json::object& command) {
    ++begun_;
    const auto& id = in_flight_.emplace_back(Request{fmt::format("r{}", begun_), begun_, &command}).id;
    if (flag_at(command, "kept")) {
      deployment_->get("before-" + id, "quick");
      deployment_->read("before-" + id);
      deployment_->get_after("before-" + id, id, id + "/go");
    } else {
      deployment_->get(id, id + "/go");
    }
    Trial::assume(deployment_->await(id, "waiting") != nullptr);
    trial_.note(
        id + (flag_at(command, "kept") ? " is in flight, on a connection that was kept" : " is in flight"));
  }

  Request take(int nth) {
    const auto place = in_flight_.begin() + (nth - 1) % std::ssize(in_flight_);
    auto request = std::move(*place);
    in_flight_.erase(place);
    return request;
  }

  void stop() {
    trial_.note(signalled() ? "SIGTERM" : "stop is called");
    stopping_.emplace(subject_, signalled());
    stopping_->unless_gone([&] { deployment_->watch(grace()); });
  }

  void require_stop_waits_for(const Request& request) {
    bool alive = false;
    stopping_->unless_gone([&] {
      deployment_->watch(trial_.timing().quiet() * 2);
      alive = true;
    });
    trial_.require(alive && deployment_->count("stopped") == 0, blame(),
                   "the shutdown waits for " + request.id, "it is over");
  }

  void finish(const Request& request) {
    if (!stopping_) {
      deployment_->open(request.id, "in-flight");
      deployment_->read(request.id);
      Trial::assume(deployment_->await(request.id, "end") != nullptr);
      trial_.note(request.id + " finishes, and its connection stays open");
      return;
    }
    require_stop_waits_for(request);
    stopping_->unless_gone([&] { deployment_->open(request.id, "in-flight"); });
    const auto& response = deployment_->read(request.id);
    trial_.require(response.complete && response.body == "finished", blame(),
                   request.id + " finishes and is answered", "it gets " + response.describe());
    trial_.require(!fixture_ || trial_.eventually([&] { return fixture_->count(request.number) == 1; }),
                   blame(), "  and could use the pool", "  its write is lost");
    drained_ = true;
  }

  void depart(const Request& request) {
    trial_.note(fmt::format("the client of {} leaves", request.id));
    deployment_->forget(request.id);
    const auto let_it_end = [&] { deployment_->open(request.id, "in-flight"); };
    stopping_ ? stopping_->unless_gone(let_it_end) : let_it_end();
  }

  void require_clean_end() {
    // A server may wait for an idle connection until its drain limit.
    for (int number = 1; number <= begun_; ++number) deployment_->forget(fmt::format("r{}", number));
    if (signalled()) return;
    trial_.require(deployment_->await("", "stopped") != nullptr, blame(), "then the shutdown ends",
                   "it does not");
    trial_.require(!fixture_ || trial_.eventually([&] { return fixture_->connections() == 0; }), blame(),
                   "and has closed the pool", "its connections are open");
    trial_.require(deployment_->count("enter", "part") == 1, {{"STOP-1"}}, "and has stopped its part once",
                   "it has not");
    if (drained_) trial_.exercised("STOP-4");
  }

  const Case& input_;
  Trial& trial_;
  const json::array commands_;
  Subject& subject_;
  std::optional<pool::PoolFixture> fixture_;
  std::optional<Deployment> deployment_;
  std::optional<Stopping> stopping_;
  std::vector<Request> in_flight_;
  int begun_ = 0;
  bool drained_ = false;
};

CaseGenerator commands_generator(Case (*draw_settings)()) {
  constexpr int kMostCommands = 10;
  const auto request = [](const ModelState&) {
    return json::object{{"request", 1},
                        {"place", draw::pick({"route", "route", "before", "after", "error"})},
                        {"kept", draw::percent(40)},
                        {"transaction", draw::percent(40)}};
  };
  const auto nth = [](std::string_view name) {
    return [name](const ModelState& state) { return json::object{{name, draw::between(1, state.present)}}; };
  };
  const auto stop = [](const ModelState&) { return json::object{{"stop", 1}}; };
  return generator_of(
      StatefulModel{draw_settings,
                    "commands",
                    kMostCommands,
                    {{"request", 8, [](const ModelState& state) { return !state.stopping; }, request,
                      [](ModelState& state, const json::object&) { ++state.present; }},
                     {"finish", 3, someone_is_present, nth("finish"), one_leaves},
                     {"depart", 2, someone_is_present, nth("depart"), one_leaves},
                     {"stop", 2, [](const ModelState& state) { return state.present > 0 || state.stopping; },
                      stop, [](ModelState& state, const json::object&) { state.stopping = true; }}}});
}

Case draw_settings(bool signal) {
  return {{"signal", signal}, {"grace", draw::percent(40)}, {"failing_part", draw::percent(30)}};
}

void run(const Case& input, Trial& trial) { InFlight(input, trial).play(); }

}  // namespace

Properties in_flight_properties() {
  // One in ten is stopped by a call, so that shrinking can tell whether the signal matters.
  return {
      launching(
          {"stop-in-flight", {"STOP-4"}, 14, commands_generator([] { return draw_settings(false); }), run}),
      launching({"signal-in-flight",
                 {"STOP-3"},
                 8,
                 commands_generator([] { return draw_settings(draw::percent(90)); }),
                 run})};
}

}  // namespace eleventh::conformance::shutdown
