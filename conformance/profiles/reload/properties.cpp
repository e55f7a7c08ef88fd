// Each case starts a process of its own, with an app in several versions, and swaps each for the next.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "conformance/base/text.h"
#include "conformance/engine/deployment.h"
#include "conformance/profiles/properties.h"

namespace eleventh::conformance {
namespace {

std::string version_id(std::size_t nth) { return fmt::format("v{}", nth + 1); }
std::string work_id(std::size_t version, std::size_t nth) {
  return fmt::format("v{}-w{}", version + 1, nth + 1);
}

// `vary` makes one piece of a version's work.
Case generate_versions(int most, json::object (*vary)()) {
  json::array versions;
  for (int left = draw::between(1, most); left > 0; --left) {
    Objects work;
    for (int more = draw::between(2, 3); more > 0; --more) {
      work.push_back(vary());
    }
    versions.push_back(array_of(std::move(work)));
  }
  return {{"versions", versions}};
}

json::object start_work(const json::object& work, const std::string& id) {
  if (flag_at(work, "job") || flag_at(work, "leaked")) {
    return around("repeat", step(id),
                  {{"pause_ms", 20},
                   {"registered", !flag_at(work, "leaked")},
                   {"platform", flag_at(work, "platform")}});
  }
  return around("register", step(id, flag_at(work, "slow") ? Objects{wait_at(id)} : Objects{}));
}

// The case's versions, and an empty one to end on.
json::object app_for(const json::array& versions) {
  Objects steps;
  for (const auto& version : versions) {
    Objects actions;
    for (const auto& work : version.as_array()) {
      actions.push_back(start_work(work.as_object(), work_id(steps.size(), actions.size())));
    }
    steps.push_back(step(version_id(steps.size()), std::move(actions)));
  }
  steps.push_back(step(version_id(steps.size())));
  json::object settings;
  settings["reload"] = array_of(std::move(steps));
  return app_of({}, std::move(settings));
}

// Unlike Deployment::await, this gives up although jobs keep adding to the trace.
const Event* await_event(Deployment& deployment, Trial& trial, std::string_view kind, std::string_view name) {
  trial.eventually([&] {
    deployment.poll(Duration::zero());
    return deployment.find("", kind, name) != nullptr;
  });
  return deployment.find("", kind, name);
}

void require_served_by(Deployment& deployment, Trial& trial, const std::string& version) {
  Response answer;
  trial.eventually([&] {
    deployment.get("probe", "version");
    answer = deployment.read("probe");
    deployment.forget("probe");
    return answer.complete && answer.status == 200;
  });
  trial.require(answer.body == version, {{"RELOAD-1"}}, version + " answers on the port",
                "the answer is " + answer.describe());
}

// Lets slow parts stop one at a time, in whichever order the subject comes to them.
void await_swap(Deployment& deployment, Trial& trial, const std::string& next) {
  std::size_t seen = deployment.events().size();
  const bool swapped = trial.eventually([&] {
    for (deployment.poll(Duration::zero()); seen < deployment.events().size(); ++seen) {
      if (const auto& event = deployment.events()[seen]; event.kind == "waiting") {
        deployment.watch(trial.timing().quiet());
        deployment.open("", event.name);
      }
    }
    return deployment.find("", "reloaded", next) != nullptr && deployment.find("", "enter", next) != nullptr;
  });
  trial.require(swapped, {{"RELOAD-1"}}, "the app is swapped for " + next, "the swap does not end");
}

void run_swaps(const Case& input, Trial& trial) {
  const auto& versions = list_at(input, "versions");
  auto& subject = trial.environment().launch();
  Deployment deployment(trial, subject, app_for(versions));
  require_served_by(deployment, trial, version_id(0));
  for (std::size_t nth = 1; nth <= versions.size(); ++nth) {
    subject.call("reload", {{"to", version_id(nth)}});
    await_swap(deployment, trial, version_id(nth));
    require_served_by(deployment, trial, version_id(nth));
  }
  deployment.watch(trial.timing().quiet());
  for (std::size_t old = 0; old < versions.size(); ++old) {
    const auto next = version_id(old + 1);
    const auto start = deployment.find("", "enter", next)->index;
    for (std::size_t nth = 0; nth < versions[old].as_array().size(); ++nth) {
      const auto id = work_id(old, nth);
      const bool late = std::ranges::any_of(
          deployment.events(), [&](const Event& event) { return event.name == id && event.index > start; });
      const bool stopped =
          flag_at(versions[old].as_array()[nth].as_object(), "job") || deployment.find("", "leave", id);
      trial.require(stopped && !late, {{"RELOAD-1"}}, fmt::format("{} has stopped when {} starts", id, next),
                    late ? "it runs after that" : "it is never stopped");
      trial.exercised("RELOAD-1");
    }
  }
}

void run_leaks(const Case& input, Trial& trial) {
  const auto& versions = list_at(input, "versions");
  auto& subject = trial.environment().launch();
  Deployment deployment(trial, subject, app_for(versions));
  for (std::size_t old = 0; old < versions.size(); ++old) {
    std::vector<std::string> leaked;
    for (std::size_t nth = 0; nth < versions[old].as_array().size(); ++nth) {
      if (flag_at(versions[old].as_array()[nth].as_object(), "leaked")) {
        Trial::assume(await_event(deployment, trial, "enter", leaked.emplace_back(work_id(old, nth))) !=
                      nullptr);
      }
    }
    subject.call("reload", {{"to", version_id(old + 1)}});
    const auto* report = await_event(deployment, trial, "reloaded", version_id(old + 1));
    Trial::assume(report != nullptr);
    const auto names = to_text(list_at(report->fields, "left_running"));
    for (const auto& id : leaked) {
      trial.require(names.contains(id), {{"RELOAD-2"}}, id + " is named as left running",
                    "the names are " + printable(names));
      trial.exercised("RELOAD-2");
    }
  }
}

Case generate_swaps() {
  auto input =
      generate_versions(2, []() { return json::object{{"job", draw::percent(50)}, {"slow", false}}; });
  for (auto& version : input["versions"].as_array()) {
    auto& work = version.as_array();
    work.insert(work.begin() + draw::between(0, 2), json::object{{"slow", true}});
    work.insert(work.begin() + draw::between(0, 3), json::object{{"job", true}});
  }
  return input;
}

Case generate_leaks() {
  auto input = generate_versions(
      1, []() { return json::object{{"leaked", draw::percent(30)}, {"job", draw::percent(50)}}; });
  auto& work = input["versions"].as_array()[0].as_array();
  work.push_back(json::object{{"leaked", true}});
  work.push_back(json::object{{"leaked", true}, {"platform", true}});
  return input;
}

}  // namespace

Properties reload_properties() {
  return {launching({"reload-swaps", {"RELOAD-1"}, 4, generate_swaps, run_swaps}),
          launching({"reload-leaks", {"RELOAD-2"}, 2, generate_leaks, run_leaks})};
}

}  // namespace eleventh::conformance
