// Cases for timeline.h.

#include <algorithm>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/shutdown/timeline.h"
#include "conformance/profiles/workload/generate.h"

namespace eleventh::conformance::shutdown {
namespace {

using workload::Features;

Case draw_settings(bool signal) {
  // A managed task is no request, so the drain need not wait for one.
  const Features in_flight{{"read_stopping", 60}, {"large", 12}, {"lock", 15}, {"permit", 15}, {"group", 15}};
  const Features database{
      {"transaction", 90, 3}, {"write", 90, 3}, {"cursor", 30}, {"fail", 20}, {"leak_transaction", 20}};
  auto made =
      workload::draw_settings({workload::request_features(160), in_flight, workload::stream_features(25),
                               draw::percent(60) ? database : Features{}});
  for (const auto* setting : {"on_request", "on_complete", "acquire_timeout"}) made.erase(setting);
  Objects parts(draw::percent(6) ? draw::between(9, 40) : draw::between(0, 5));
  const int failing = draw::pick({0, 30, 70});
  for (auto& part : parts)
    part = {{"waits", draw::percent(25)}, {"fails", draw::percent(failing)}, {"status", draw::percent(30)}};
  made["parts"] = array_of(std::move(parts));
  made["signal"] = signal;
  for (const auto& [flag, chance] : {std::pair("grace", 50),
                                     {"overruns", 16},
                                     {"trickles", 50},
                                     {"stops_again", 60},
                                     {"signals_again", 50}})
    made[flag] = draw::percent(chance);
  return made;
}

std::vector<CommandKind> command_kinds() {
  auto kinds = workload::command_kinds();
  std::erase_if(kinds, [](const CommandKind& kind) {
    return kind.name == "audit" || kind.name == "kill_idle" || kind.name == "expire";
  });
  std::ranges::find(kinds, "kill", &CommandKind::name)->weight = 1;
  const auto stop = [](const ModelState&) {
    return json::object{{"stop", 1}, {"signal", draw::percent(40)}};
  };
  const auto probe = [](const ModelState&) {
    return json::object{{"probe", 1}, {"kept", draw::percent(60)}};
  };
  const auto is_stopping = [](const ModelState& state) { return state.stopping; };
  kinds.insert(kinds.end(),
               {{"stop", 10, [](const ModelState& state) { return state.present > 0 && !state.stopping; },
                 stop, [](ModelState& state, const json::object&) { state.stopping = true; }},
                {"stop", 1, is_stopping, stop, changes_nothing},
                {"advance", 5, is_stopping, [](const ModelState&) { return json::object{{"advance", 1}}; },
                 changes_nothing},
                {"probe", 3, always, probe, changes_nothing}});
  return kinds;
}

// A case may give only a number of `requests`, each of which writes after its gate.
void run(const Case& input, Trial& trial) {
  if (!input.contains("requests")) return Timeline(input, trial).play();
  auto whole = input;
  whole["pool"] = true;
  whole["commands"] =
      parse_json(R"([{"program": {"route": [{"op": "wait"}, {"op": "sql", "kind": "write"}]}}])");
  whole["commands"].as_array().front().as_object()["arrive"] = count_at(input, "requests");
  Timeline(whole, trial).play();
}

Property property_of(std::string_view name, RuleIds rules, int cases, bool signal) {
  auto property = workload::property_of(
      name, std::move(rules), cases, [=] { return draw_settings(signal); }, command_kinds());
  property.run = run;
  return launching(std::move(property));
}

}  // namespace

Properties in_flight_properties() {
  return {property_of("stop-in-flight", {"STOP-1", "STOP-2", "STOP-4", "STOP-5"}, 70, /*signal=*/false),
          property_of("signal-in-flight", {"STOP-3"}, 40, /*signal=*/true)};
}

}  // namespace eleventh::conformance::shutdown
