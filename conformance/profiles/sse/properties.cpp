#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "conformance/base/text.h"
#include "conformance/engine/deployment.h"
#include "conformance/engine/features.h"
#include "conformance/profiles/properties.h"
#include "conformance/profiles/shared/event_stream.h"

namespace eleventh::conformance {
namespace {

json::object emit(std::string_view data, int times = 1, int pause_ms = 0) {
  return action("emit", {{"data", data}, {"times", times}, {"pause_ms", pause_ms}});
}

// More ticks than any wait of the suite could outlast.
json::object tick_on() { return emit("tick", 100'000, 10); }

json::object stream_app(Objects body, json::object limits = {}) {
  return app_of({route("r1", {around("stream", step("stream", std::move(body)), std::move(limits))})});
}

// However the stream ends: by returning or throwing, at its limit, or because its client has left.
void run_thread(const Case& input, Trial& trial) {
  const int events = count_at(input, "events");
  const bool leaves = flag_at(input, "leaves");
  const bool limited = flag_at(input, "limited");
  Objects body{emit("tick", events), wait_at("open")};
  if (leaves || limited) body.push_back(tick_on());
  if (flag_at(input, "throws")) body.push_back(throw_error());
  auto app = stream_app(std::move(body), limited ? json::object{{"max_events", events + 2}} : json::object());
  auto& items = app["items"].as_array();
  items.insert(items.begin(), {hook("after", "after"), hook("on_complete", "complete"),
                               hook("before", "first", {around("on_close", step("close"))})});
  app = trial.without_absent_features(std::move(app));
  const auto finalizers =
      std::ranges::count_if(std::array{"after", "on_complete", "on_close"},
                            [&](const char* feature) { return uses_feature(app, feature); });
  Deployment deployment(trial, app);
  const auto finalized = [&] {
    return deployment.count("enter", "after") + deployment.count("enter", "complete") +
           deployment.count("enter", "close");
  };
  auto& client = deployment.get("r1");
  Trial::assume(deployment.await([&] { return deployment.find("r1", "waiting") != nullptr; }));
  deployment.watch(trial.timing().quiet());
  trial.require(finalized() == 0, {{"SSE-1"}},
                "no after hook, onComplete or close task runs while the stream is open", "one has run");
  if (leaves) client.socket().close(flag_at(input, "reset"));
  deployment.open("r1", "open");
  trial.require(deployment.await("r1", "end") != nullptr,
                {leaves    ? RuleIds{"SSE-4"}
                 : limited ? RuleIds{"SSE-3"}
                           : RuleIds{"SSE-1"}},
                "the stream and its request end", "they go on");
  const auto* entered = deployment.find("r1", "enter");
  Trial::assume(entered != nullptr);
  const auto* left = deployment.find("r1", "leave", "stream");
  for (const auto& event : deployment.events()) {
    if (event.kind != "enter" && event.kind != "leave") continue;
    if (event.name == "stream" && (thread_of(event) != thread_of(*entered) || event.context != "r1"))
      trial.require(false, {{"SSE-1"}}, "the stream has its request's thread and context", "it has another");
    const bool finalizer = event.name == "after" || event.name == "complete" || event.name == "close";
    if (finalizer && (left == nullptr || event.index < left->index))
      trial.require(false, {{"SSE-1"}}, event.name + " waits for the stream's end", "it runs before");
  }
  trial.require(finalized() == finalizers,
                {{"SSE-1", "FIN-1", "FIN-2", "FIN-3", "HOOK-4", "HOOK-5", "CLOSE-3"}, {}, "skipped"},
                "each runs once when it has ended",
                fmt::format("there are {} runs for {}", finalized(), finalizers));
  trial.exercised("SSE-1");
}

Case generate_events() {
  Objects events;
  for (int left = draw::sized(2, 8); left > 0; --left) {
    events.push_back({{"data", draw_event_data()},
                      {"long", draw::percent(8)},
                      {"awaited", draw::percent(50)},
                      {"no_id", draw::percent(25)},
                      {"times", draw::percent(10) ? draw::between(2, 40) : 1}});
  }
  Case made{
      {"events", array_of(std::move(events))}, {"again", draw::percent(30)}, {"resumes", draw::percent(30)}};
  if (draw::percent(30)) made["max_events"] = draw::between(1, 8);
  return made;
}

struct DueEvent {
  std::string text;  // As events_in() gives it.
  std::string gate;  // At which the handler may wait behind it.
};

void require_events(Deployment& deployment, Trial& trial, const std::string& request,
                    const std::vector<DueEvent>& due, const Blame& blame) {
  for (std::size_t nth = 0; nth < due.size(); ++nth) {
    // Up to a gate, the events have to be on the wire while the handler is still there.
    const auto got = events_in(deployment.read(request, [&](const Response& response) {
      return response.complete || events_in(response).size() > nth;
    }));
    trial.require(got.size() > nth && got[nth] == due[nth].text, blame, "event " + excerpt(due[nth].text),
                  got.size() > nth ? "event " + excerpt(got[nth]) : "it does not arrive");
    if (!due[nth].gate.empty()) deployment.open(request, due[nth].gate);
  }
  const auto& response = deployment.read(request);
  trial.require(response.complete && events_in(response).size() == due.size(), blame,
                "the response ends there", response.describe());
  trial.require(is_event_stream(response), {{"SSE-2"}}, "its type is text/event-stream", "it is not");
}

void run_events(const Case& input, Trial& trial) {
  const bool limited = input.contains("max_events");
  const auto limit = limited ? static_cast<std::size_t>(count_at(input, "max_events")) : SIZE_MAX;
  Objects body;
  std::vector<DueEvent> due;
  std::string last_id;
  for (const auto& each : list_at(input, "events")) {
    const auto& event = each.as_object();
    const auto number = std::to_string(due.size() + 1);
    std::string data;
    for (const auto& piece : list_at(event, "data")) data += piece.as_string();
    data.append(flag_at(event, "long") ? 20'000 : data.empty() ? 1 : 0, 'x');
    const int times = flag_at(event, "long") ? 1 : count_at(event, "times");
    body.push_back(emit(data, times));
    if (!flag_at(event, "no_id")) body.back()["event_id"] = last_id = number;
    due.insert(due.end(), times, {event_as_dispatched(last_id, data), ""});
    if (flag_at(event, "awaited") && due.size() < limit) body.push_back(wait_at(due.back().gate = number));
  }
  if (due.size() > limit) due.resize(limit);
  Deployment deployment(
      trial, stream_app(std::move(body), limited ? json::object{{"max_events", limit}} : json::object()));
  const Blame blame{limited ? RuleIds{"SSE-3"} : RuleIds{}, "SSE-2"};
  deployment.get("r1", {}, flag_at(input, "resumes") ? "Last-Event-ID: 2\r\n" : "");
  require_events(deployment, trial, "r1", due, blame);
  if (flag_at(input, "again")) {
    trial.note("the client reconnects");
    deployment.get_after("r1", "r2", "r1");
    require_events(deployment, trial, "r2", due, blame);
  }
  trial.exercised("SSE-2");
}

void run_limits(const Case& input, Trial& trial) {
  const int max_events = count_at(input, "max_events");
  const auto lifetime = trial.timing().scaled(150);
  const auto last_id = fmt::format("{}{}", input.contains("id_prefix") ? text_at(input, "id_prefix") : "id-",
                                   count_at(input, "last_id", 1000));
  const auto stream = [](std::string_view id, Objects body, json::object limits) {
    return route(id, {around("stream", step("stream", std::move(body)), std::move(limits))});
  };
  json::object counted{{"max_events", max_events}};
  json::object timed{{"max_ms", lifetime.count()}};
  if (flag_at(input, "both_limits")) {
    counted["max_ms"] = 600'000;
    timed["max_events"] = 1'000'000;
  }
  Deployment deployment(
      trial,
      app_of({stream("counted", {emit("tick", max_events + 3)}, counted), stream("timed", {tick_on()}, timed),
              stream("resumed", {action("read_last_event_id", {{"name", "id"}})}, {})}));
  deployment.get("counted");
  const auto got = events_in(deployment.read("counted")).size();
  trial.require(std::cmp_equal(got, max_events) && deployment.read("counted").complete,
                {std::cmp_less(got, max_events) ? RuleIds{"SSE-3", "SSE-2"} : RuleIds{"SSE-3"}},
                fmt::format("a stream limited to {0} events ends after {0}", max_events),
                fmt::format("{} arrive", got));

  const auto started = Clock::now();
  deployment.get("timed", {}, flag_at(input, "lower_case") ? "" : "Last-Event-ID: 1\r\n");
  const auto overdue = [&] { return since(started) > lifetime + trial.patience(); };
  const bool ended =
      deployment.read("timed", [&](const Response& response) { return response.complete || overdue(); })
          .complete;
  if (!ended) {
    trial.timed_out();
  }
  trial.require(ended && since(started) >= lifetime / 2, {{"SSE-3"}},
                fmt::format("a stream limited to {} ms ends then", lifetime.count()),
                fmt::format("it {} after {} ms", ended ? "ends" : "goes on", since(started).count()));

  deployment.get(
      "resumed", {},
      fmt::format("{}: {}\r\n", flag_at(input, "lower_case") ? "last-event-id" : "Last-Event-ID", last_id));
  const auto* id = deployment.await("resumed", "value");
  trial.require(id != nullptr && id->value == last_id, {{"SSE-3"}},
                "the handler gets Last-Event-ID " + last_id,
                "it gets " + excerpt(id != nullptr ? id->value : ""));
  deployment.read("resumed");
  deployment.get_after("resumed", "again", "resumed", "Last-Event-ID: later\r\n");
  const auto* later = deployment.await("again", "value");
  trial.require(later != nullptr && later->value == "later", {{"SSE-3"}}, "the next reconnect gets its own",
                "it gets " + excerpt(later != nullptr ? later->value : ""));
  deployment.read("again");
  deployment.get_after("again", "fresh", "resumed");
  const auto* none = deployment.await("fresh", "value");
  trial.require(none != nullptr && none->value.empty(), {{"SSE-3"}}, "the next stream gets none",
                "it gets " + excerpt(none != nullptr ? none->value : ""));
  trial.exercised("SSE-3");
}

// The limit of time runs from the stream's start, whatever its handler does.
void run_expiry(const Case& input, Trial& trial) {
  const auto lifetime = trial.timing().scaled(60);
  json::object limits{{"max_ms", lifetime.count()}};
  if (flag_at(input, "both_limits")) limits["max_events"] = 1000;
  Objects body{wait_at("pause"), emit("late", 3)};
  if (flag_at(input, "emits_first")) body.insert(body.begin(), emit("early"));
  Deployment deployment(trial, stream_app(std::move(body), std::move(limits)));
  deployment.get("r1", {}, flag_at(input, "resumes") ? "Last-Event-ID: 1\r\n" : "");
  Trial::assume(deployment.await("r1", "enter", "stream") != nullptr);
  const auto pause = lifetime + at_least(trial, 250);
  deployment.watch(pause);
  deployment.open("r1", "pause");
  const bool late = std::ranges::contains(events_in(deployment.read("r1")), event_as_dispatched("", "late"));
  if (late)
    trial.timed_out();  // A timer may be late on a busy machine, so this counts only if it happens again.
  trial.require(!late, {{"SSE-3"}},
                fmt::format("a stream limited to {} ms is over after {}", lifetime.count(), pause.count()),
                "an event still arrives");
}

// More than the sockets' buffers hold, to a client that is slow to begin reading.
void run_backlog(const Case& input, Trial& trial) {
  const std::string data(static_cast<std::size_t>(count_at(input, "kilobytes", 100)) << 10, 'x');
  const int times = kMoreThanSocketsBuffer / static_cast<int>(data.size());
  Deployment deployment(trial, stream_app({emit(data, times)}));
  deployment.get("r1");
  Trial::assume(deployment.await("r1", "enter", "stream") != nullptr);
  deployment.watch(trial.timing().scaled(1500));
  const auto got = events_in(deployment.read("r1"));
  const auto intact = std::ranges::count(got, event_as_dispatched("", data));
  trial.require(intact == times && std::ssize(got) == times, {{"SSE-2"}},
                fmt::format("a slow client gets all {} events", times),
                fmt::format("it gets {}, and {} of them intact", got.size(), intact));
}

void run_leaving(const Case& input, Trial& trial) {
  Deployment deployment(trial,
                        stream_app({emit("tick", count_at(input, "events")), wait_at("open"), tick_on()}));
  auto& client = deployment.get("r1");
  Trial::assume(deployment.await([&] { return deployment.find("r1", "waiting") != nullptr; }));
  client.read_rest(Duration::zero());
  client.socket().close(flag_at(input, "reset"));
  trial.note("the client leaves");
  deployment.open("r1", "open");
  trial.require(deployment.await(
                    [&] { return deployment.find("r1", "leave", "stream") && deployment.find("r1", "end"); }),
                {{"SSE-4"}}, "the stream and its request end", "they go on");
  trial.exercised("SSE-4");
}

}  // namespace

Properties sse_properties() {
  const auto thread = []() {
    return Case{{"events", draw::between(1, 3)},
                {"throws", draw::percent(40)},
                {"leaves", draw::percent(35)},
                {"reset", draw::percent(50)},
                {"limited", draw::percent(30)}};
  };
  const auto limits = []() {
    return Case{{"max_events", draw::between(1, 20)},
                {"last_id", draw::between(1, 1000)},
                {"id_prefix", draw::pick({"", "0", "Id-", "a b:c,"})},
                {"lower_case", draw::percent(50)},
                {"both_limits", draw::percent(50)}};
  };
  const auto leaving = []() { return Case{{"events", draw::between(1, 3)}, {"reset", draw::percent(50)}}; };
  const auto expiry = [] {
    return Case{{"emits_first", draw::percent(50)},
                {"both_limits", draw::percent(50)},
                {"resumes", draw::percent(50)}};
  };
  const auto backlog = [] { return Case{{"kilobytes", draw::pick({2, 30, 100})}}; };
  return {{"stream-thread", {"SSE-1"}, 20, thread, run_thread},
          {"stream-events", {"SSE-2"}, 100, generate_events, run_events},
          {"stream-limits", {"SSE-3"}, 6, limits, run_limits},
          {"stream-expiry", {"SSE-3"}, 8, expiry, run_expiry},
          {"stream-backlog", {"SSE-2"}, 2, backlog, run_backlog},
          {"stream-leaving", {"SSE-4"}, 8, leaving, run_leaving}};
}

}  // namespace eleventh::conformance
