#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "conformance/base/text.h"
#include "conformance/engine/scene.h"
#include "conformance/profiles/properties.h"

namespace eleventh::conformance {
namespace {

// The events that a browser would have dispatched, each as "ID|DATA".
std::vector<std::string> events_in(const Response& response) {
  std::vector<std::string> events;
  std::string id;
  std::string data;
  const auto body = without_byte_order_mark(response.body);
  const auto whole_lines = body.substr(0, body.find_last_of("\r\n") + 1);
  for (const auto& line : split_lines(whole_lines)) {
    const auto field = line.substr(0, line.find(':'));
    auto value = line.substr(std::min(line.size(), field.size() + 1));
    value.erase(0, value.starts_with(' ') ? 1 : 0);
    if (field == "data") {
      data += value + '\n';
    } else if (field == "id") {
      id = value;
    } else if (line.empty() && !data.empty()) {
      data.pop_back();
      events.push_back(id + '|' + std::exchange(data, {}));
    }
  }
  return events;
}

json::object emit(std::string_view data, int times = 1, int pause_ms = 0) {
  return action("emit", {{"data", data}, {"times", times}, {"pause_ms", pause_ms}});
}

// More ticks than any wait of the suite could outlast.
json::object tick_on() { return emit("tick", 100'000, 10); }

json::object stream_app(Objects body, json::object limits = {}) {
  return app_of({hook("after", "after"), hook("on_complete", "complete"),
                 route("r1", {around("stream", step("stream", std::move(body)), std::move(limits))})});
}

void run_thread(const Case& input, Trial& trial) {
  Objects body{emit("tick", count_at(input, "events")), wait_at("open")};
  if (flag_at(input, "throws")) {
    body.push_back(throw_error());
  }
  Scene scene(trial, stream_app(std::move(body)));
  scene.get("r1");
  Trial::assume(scene.await([&] { return scene.find("r1", "waiting") != nullptr; }));
  scene.watch(trial.timing().quiet());
  trial.require(scene.count("enter", "after") + scene.count("enter", "complete") == 0, {{"SSE-1"}},
                "no after hook or onComplete runs while the stream is open", "one has run");
  scene.open("r1", "open");
  Trial::assume(scene.await("r1", "end") != nullptr);
  const auto* entered = scene.find("r1", "enter");
  Trial::assume(entered != nullptr);
  const auto& thread = thread_of(*entered);
  trial.require(std::ranges::all_of(
                    scene.events(),
                    [&](const Event& event) { return event.name != "stream" || thread_of(event) == thread; }),
                {{"SSE-1"}}, "the stream is on its request's thread", "it is on another");
  if (!flag_at(input, "throws")) {  // After an exception, they are FIN-1's business.
    trial.require(scene.count("enter", "after") + scene.count("enter", "complete") >= 2,
                  {{"SSE-1", "FIN-2", "HOOK-4", "HOOK-5"}, {}, "skipped"}, "both run when it has ended",
                  "one is skipped");
  }
  trial.exercised("SSE-1");
}

Case generate_events(Random& random) {
  Objects events;
  for (int left = random.sized(2, 8); left > 0; --left) {
    json::array pieces;
    for (int piece = random.between(1, 6); piece > 0; --piece) {
      pieces.emplace_back(random.pick({"\n", "\n", "\r\n", "\r", "\n\n", " ", ":", "data: x", "id: 9", "word",
                                       "é☃", "\u2028", "\f", "\"{}\"", "%s"}));
    }
    events.push_back({{"data", pieces}, {"long", random.percent(8)}, {"awaited", random.percent(50)}});
  }
  return {{"events", array_of(std::move(events))}};
}

void run_events(const Case& input, Trial& trial) {
  Objects body;
  std::vector<std::string> due;
  for (const auto& each : list_at(input, "events")) {
    const auto id = std::to_string(due.size() + 1);
    std::string data;
    for (const auto& piece : list_at(each.as_object(), "data")) {
      data += piece.as_string();
    }
    data.append(flag_at(each.as_object(), "long") ? 20'000 : data.empty() ? 1 : 0, 'x');
    body.push_back(emit(data));
    body.back()["event_id"] = id;
    if (flag_at(each.as_object(), "awaited")) {
      body.push_back(wait_at(id));
    }
    // The format has one kind of line break, so the others arrive as that one.
    auto arrives = fmt::format("{}|{}", id, fmt::join(split_lines(data + "."), "\n"));
    arrives.pop_back();
    due.push_back(std::move(arrives));
  }
  Scene scene(trial, stream_app(std::move(body)));
  scene.get("r1");
  for (std::size_t nth = 0; nth < due.size(); ++nth) {
    const auto gate = std::to_string(nth + 1);
    // Up to a gate, the events have to be on the wire while the handler is still there.
    const auto got = events_in(scene.read("r1", [&](const Response& response) {
      return response.complete || events_in(response).size() > nth;
    }));
    trial.require(got.size() > nth && got[nth] == due[nth], {{"SSE-2"}}, "event " + excerpt(due[nth]),
                  got.size() > nth ? "event " + excerpt(got[nth]) : "it does not arrive");
    scene.open("r1", gate);
  }
  const auto& response = scene.read("r1");
  trial.require(response.complete && events_in(response).size() == due.size(), {{"SSE-2"}},
                "the response ends there", response.describe());
  const auto type = response.headers.find("CONTENT-TYPE");
  trial.require(type != response.headers.end() && upper_case(type->second).starts_with("TEXT/EVENT-STREAM"),
                {{"SSE-2"}}, "its type is text/event-stream", "it is not");
  trial.exercised("SSE-2");
}

void run_limits(const Case& input, Trial& trial) {
  const int max_events = count_at(input, "max_events");
  const auto lifetime = trial.timing().scaled(150);
  const auto last_id = fmt::format("id-{}", count_at(input, "last_id", 1000));
  const auto stream = [](std::string_view id, Objects body, json::object limits) {
    return route(id, {around("stream", step("stream", std::move(body)), std::move(limits))});
  };
  Scene scene(trial, app_of({stream("counted", {emit("tick", max_events + 3)}, {{"max_events", max_events}}),
                             stream("timed", {tick_on()}, {{"max_ms", lifetime.count()}}),
                             stream("resumed", {action("read_last_event_id", {{"name", "id"}})}, {})}));
  scene.get("counted");
  const auto got = events_in(scene.read("counted")).size();
  trial.require(std::cmp_equal(got, max_events) && scene.read("counted").complete,
                {std::cmp_less(got, max_events) ? RuleIds{"SSE-3", "SSE-2"} : RuleIds{"SSE-3"}},
                fmt::format("a stream limited to {0} events ends after {0}", max_events),
                fmt::format("{} arrive", got));

  const auto started = Clock::now();
  scene.get("timed");
  const auto overdue = [&] { return since(started) > lifetime + trial.patience(); };
  const bool ended =
      scene.read("timed", [&](const Response& response) { return response.complete || overdue(); }).complete;
  if (!ended) {
    trial.timed_out();
  }
  trial.require(ended && since(started) >= lifetime / 2, {{"SSE-3"}},
                fmt::format("a stream limited to {} ms ends then", lifetime.count()),
                fmt::format("it {} after {} ms", ended ? "ends" : "goes on", since(started).count()));

  scene.get("resumed", {}, fmt::format("Last-Event-ID: {}\r\n", last_id));
  const auto* id = scene.await("resumed", "value");
  trial.require(id != nullptr && id->value == last_id, {{"SSE-3"}},
                "the handler gets Last-Event-ID " + last_id,
                "it gets " + excerpt(id != nullptr ? id->value : ""));
  trial.exercised("SSE-3");
}

void run_leaving(const Case& input, Trial& trial) {
  Scene scene(trial, stream_app({emit("tick", count_at(input, "events")), wait_at("open"), tick_on()}));
  auto& client = scene.get("r1");
  Trial::assume(scene.await([&] { return scene.find("r1", "waiting") != nullptr; }));
  client.read_rest(Duration::zero());
  client.socket().close(flag_at(input, "reset"));
  trial.note("the client leaves");
  scene.open("r1", "open");
  trial.require(scene.await([&] { return scene.find("r1", "leave", "stream") && scene.find("r1", "end"); }),
                {{"SSE-4"}}, "the stream and its request end", "they go on");
  trial.exercised("SSE-4");
}

}  // namespace

Properties sse_properties() {
  const auto thread = [](Random& random) {
    return Case{{"events", random.between(1, 3)}, {"throws", random.percent(30)}};
  };
  const auto limits = [](Random& random) {
    return Case{{"max_events", random.between(1, 20)}, {"last_id", random.between(1, 1000)}};
  };
  const auto leaving = [](Random& random) {
    return Case{{"events", random.between(1, 3)}, {"reset", random.percent(50)}};
  };
  return {{"stream-thread", {"SSE-1"}, 4, thread, run_thread},
          {"stream-events", {"SSE-2"}, 40, generate_events, run_events},
          {"stream-limits", {"SSE-3"}, 3, limits, run_limits},
          {"stream-leaving", {"SSE-4"}, 8, leaving, run_leaving}};
}

}  // namespace eleventh::conformance
