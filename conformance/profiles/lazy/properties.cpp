// A case makes lazy values in one request, and then reads, writes and prefetches them. Each action ends by
// reporting its name, so every load in the trace belongs to one action.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "conformance/base/text.h"
#include "conformance/engine/deployment.h"
#include "conformance/profiles/properties.h"

namespace eleventh::conformance {
namespace {

// A batch and a key in it. Batches with an even number hold lists.
using Source = std::pair<std::string, int>;

struct Value {
  std::string name;
  Source source;
  bool list = false;
  bool used = false;
  bool written = false;
  bool prefetched = false;

  std::string expected() const {
    const std::vector<std::string> parts(list ? source.second % 3 : 1,
                                         fmt::format("{}-{}", source.first, source.second));
    return fmt::format("{}", fmt::join(parts, ","));
  }
};

struct Move {
  std::string verb;
  std::vector<std::size_t> values;
  std::vector<const Event*> loads;
  std::string result;
};

Case generate() {
  Objects values;
  for (int left = draw::sized(3, 8); left > 0; --left) {
    values.push_back({{"batch", draw::between(1, 3)}, {"key", draw::between(1, 9)}});
  }
  const auto any_value = [&] { return draw::between(1, static_cast<int>(values.size())); };
  Objects moves;
  for (int left = draw::sized(3, 12); left > 0; --left) {
    const std::string_view verb =
        draw::pick({"read_lazy", "read_lazy", "read_lazy", "write_lazy", "prefetch"});
    json::array of{any_value()};
    for (int more = verb == "prefetch" ? draw::between(1, 6) : 0; more > 0; --more) {
      of.push_back(any_value());
    }
    moves.push_back({{"do", verb}, {"of", of}});
  }
  return {{"values", array_of(std::move(values))}, {"moves", array_of(std::move(moves))}};
}

std::vector<Source> sources_of(const Event& load) {
  std::vector<Source> sources;
  for (const auto& key : list_at(load.fields, "keys")) {
    sources.emplace_back(load.name, key.to_number<int>());
  }
  return sources;
}

// A case that has been played.
struct Play {
  Play(const Case& input, Trial& trial) : deployment(trial, app_of({route("r1", plan(input))})) {
    deployment.get("r1");
    deployment.await([&] { return deployment.find("r1", "leave") != nullptr; });
    std::size_t nth = 0;
    for (const auto& event : deployment.events()) {
      if (event.kind == "load" && nth < moves.size()) {
        moves[nth].loads.push_back(&event);
      } else if (event.kind == "value" && nth < moves.size()) {
        moves[nth++].result = event.value;
      }
    }
    trial.require(nth == moves.size(), {{"LAZY-1"}, {}, "unfinished"}, "every action completes",
                  fmt::format("only {} do", nth));
  }

  std::vector<Value> values;
  std::vector<Move> moves;
  Deployment deployment;

 private:
  Objects plan(const Case& input) {
    Objects actions;
    for (const auto& each : list_at(input, "values")) {
      const int batch = count_at(each.as_object(), "batch");
      const auto& value =
          values.emplace_back(Value{fmt::format("v{}", values.size() + 1),
                                    {fmt::format("b{}", batch), count_at(each.as_object(), "key")},
                                    batch % 2 == 0});
      moves.push_back({"lazy"});
      actions.push_back(action("lazy", {{"name", value.name},
                                        {"batch", value.source.first},
                                        {"key", value.source.second},
                                        {"list", value.list}}));
    }
    for (const auto& each : list_at(input, "moves")) {
      Move move{std::string(text_at(each.as_object(), "do"))};
      json::array of;
      for (const auto& number : list_at(each.as_object(), "of")) {
        const auto nth = number.to_number<std::size_t>() - 1;
        if (nth < values.size() && !std::ranges::contains(move.values, nth)) {
          move.values.push_back(nth);
          of.emplace_back(values[nth].name);
        }
      }
      if (!of.empty()) {
        actions.push_back(action(move.verb, {{"name", fmt::format("a{}", moves.size() + 1)},
                                             {"of", move.verb == "prefetch" ? json::value(of) : of[0]}}));
        moves.push_back(std::move(move));
      }
    }
    return actions;
  }
};

void run_loading_thread(const Case& input, Trial& trial) {
  const Play play(input, trial);
  const auto* caller = play.deployment.find("r1", "enter");
  for (const auto& event : play.deployment.events()) {
    if (event.kind == "load") {
      trial.require(caller != nullptr && thread_of(event) == thread_of(*caller), {{"LAZY-1"}},
                    excerpt(event.name) + " loads on the calling thread", "it loads on another");
      trial.exercised("LAZY-1");
    }
  }
}

// Values with the same source may share a load, so a source loads at most once for each that has been used.
void run_once(const Case& input, Trial& trial) {
  Play play(input, trial);
  std::map<Source, int> loads_left;
  for (const auto& move : play.moves) {
    for (const auto nth : move.values) {
      auto& value = play.values[nth];
      loads_left[value.source] += std::exchange(value.used, true) ? 0 : 1;
      value.written = value.written || move.verb == "write_lazy";
      value.prefetched = value.prefetched || move.verb == "prefetch";
    }
    for (const auto* load : move.loads) {
      for (const auto& source : sources_of(*load)) {
        const bool wanted = loads_left.contains(source);
        trial.require(
            --loads_left[source] >= 0, {{"LAZY-2"}},
            fmt::format("key {} of {} loads once, when it is used", source.second, excerpt(source.first)),
            fmt::format("it loads {}, in `{}`", wanted ? "again" : "unused", move.verb));
      }
    }
    if (move.verb == "read_lazy") {
      const auto& value = play.values[move.values.front()];
      trial.require(value.written || value.prefetched || move.result == value.expected(),
                    {{"LAZY-2"}, {}, "value"}, value.name + " has its value",
                    "it is " + excerpt(move.result));
      trial.exercised("LAZY-2");
    }
  }
}

void run_prefetch(const Case& input, Trial& trial) {
  Play play(input, trial);
  std::set<Source> loaded;
  for (const auto& move : play.moves) {
    std::set<std::string> batches;
    for (const auto* load : move.loads) {
      const auto sources = sources_of(*load);
      loaded.insert(sources.begin(), sources.end());
      if (move.verb == "prefetch") {
        trial.require(batches.insert(load->name).second, {{"LAZY-3"}},
                      "the prefetch makes one load of " + excerpt(load->name), "it makes another");
        if (sources.size() > 1) {
          trial.exercised("LAZY-3");
        }
      }
    }
    for (const auto nth : move.values) {
      auto& value = play.values[nth];
      value.written = value.written || move.verb == "write_lazy";
      value.prefetched = value.prefetched || move.verb == "prefetch";
      if (value.written || !value.prefetched) {
        continue;
      }
      trial.require(loaded.contains(value.source), {{"LAZY-3"}}, value.name + " has been loaded",
                    "it has not");
      if (move.verb == "read_lazy") {
        trial.require(move.result == value.expected(), {{"LAZY-3"}},
                      value.name + " is " + excerpt(value.expected()), "it is " + excerpt(move.result));
      }
    }
  }
}

}  // namespace

Properties lazy_properties() {
  return {fast({"lazy-thread", {"LAZY-1"}, 100, generate, run_loading_thread}),
          fast({"lazy-once", {"LAZY-2"}, 200, generate, run_once}),
          fast({"lazy-prefetch", {"LAZY-3"}, 200, generate, run_prefetch})};
}

}  // namespace eleventh::conformance
