// Each case starts a process of its own, with an app in several versions, and swaps each for the next.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "conformance/base/text.h"
#include "conformance/engine/scene.h"
#include "conformance/profiles/properties.h"

namespace eleventh::conformance {
namespace {

std::string version_id(std::size_t nth) { return fmt::format("v{}", nth + 1); }
std::string work_id(std::size_t version, std::size_t nth) {
  return fmt::format("v{}-w{}", version + 1, nth + 1);
}

// `vary` makes one piece of a version's work.
Case generate_versions(Random& random, int most, json::object (*vary)(Random&)) {
  json::array versions;
  for (int left = random.between(1, most); left > 0; --left) {
    Objects work;
    for (int more = random.between(2, 3); more > 0; --more) {
      work.push_back(vary(random));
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

// Unlike Scene::await, this gives up although jobs keep adding to the trace.
const Event* await_event(Scene& scene, Trial& trial, std::string_view kind, std::string_view name) {
  trial.eventually([&] {
    scene.poll(Duration::zero());
    return scene.find("", kind, name) != nullptr;
  });
  return scene.find("", kind, name);
}

void require_served_by(Scene& scene, Trial& trial, const std::string& version) {
  Response answer;
  trial.eventually([&] {
    scene.get("probe", "version");
    answer = scene.read("probe");
    scene.forget("probe");
    return answer.complete && answer.status == 200;
  });
  trial.require(answer.body == version, {{"RELOAD-1"}}, version + " answers on the port",
                "the answer is " + answer.describe());
}

// Lets slow parts stop one at a time, in whichever order the subject comes to them.
void await_swap(Scene& scene, Trial& trial, const std::string& next) {
  std::size_t seen = scene.events().size();
  const bool swapped = trial.eventually([&] {
    for (scene.poll(Duration::zero()); seen < scene.events().size(); ++seen) {
      if (const auto& event = scene.events()[seen]; event.kind == "waiting") {
        scene.watch(trial.timing().quiet());
        scene.open("", event.name);
      }
    }
    return scene.find("", "reloaded", next) != nullptr && scene.find("", "enter", next) != nullptr;
  });
  trial.require(swapped, {{"RELOAD-1"}}, "the app is swapped for " + next, "the swap does not end");
}

void run_swaps(const Case& input, Trial& trial) {
  const auto& versions = list_at(input, "versions");
  auto& subject = trial.lab().launch();
  Scene scene(trial, subject, app_for(versions));
  require_served_by(scene, trial, version_id(0));
  for (std::size_t nth = 1; nth <= versions.size(); ++nth) {
    subject.call("reload", {{"to", version_id(nth)}});
    await_swap(scene, trial, version_id(nth));
    require_served_by(scene, trial, version_id(nth));
  }
  scene.watch(trial.timing().quiet());
  for (std::size_t old = 0; old < versions.size(); ++old) {
    const auto next = version_id(old + 1);
    const auto start = scene.find("", "enter", next)->index;
    for (std::size_t nth = 0; nth < versions[old].as_array().size(); ++nth) {
      const auto id = work_id(old, nth);
      const bool late = std::ranges::any_of(
          scene.events(), [&](const Event& event) { return event.name == id && event.index > start; });
      const bool stopped =
          flag_at(versions[old].as_array()[nth].as_object(), "job") || scene.find("", "leave", id);
      trial.require(stopped && !late, {{"RELOAD-1"}}, fmt::format("{} has stopped when {} starts", id, next),
                    late ? "it runs after that" : "it is never stopped");
      trial.exercised("RELOAD-1");
    }
  }
}

void run_leaks(const Case& input, Trial& trial) {
  const auto& versions = list_at(input, "versions");
  auto& subject = trial.lab().launch();
  Scene scene(trial, subject, app_for(versions));
  for (std::size_t old = 0; old < versions.size(); ++old) {
    std::vector<std::string> leaked;
    for (std::size_t nth = 0; nth < versions[old].as_array().size(); ++nth) {
      if (flag_at(versions[old].as_array()[nth].as_object(), "leaked")) {
        Trial::assume(await_event(scene, trial, "enter", leaked.emplace_back(work_id(old, nth))) != nullptr);
      }
    }
    subject.call("reload", {{"to", version_id(old + 1)}});
    const auto* report = await_event(scene, trial, "reloaded", version_id(old + 1));
    Trial::assume(report != nullptr);
    const auto names = to_text(list_at(report->fields, "left_running"));
    for (const auto& id : leaked) {
      trial.require(names.find(id) != std::string::npos, {{"RELOAD-2"}}, id + " is named as left running",
                    "the names are " + printable(names));
      trial.exercised("RELOAD-2");
    }
  }
}

Case generate_swaps(Random& random) {
  auto input = generate_versions(
      random, 2, [](Random& choices) { return json::object{{"job", choices.percent(50)}, {"slow", false}}; });
  for (auto& version : input["versions"].as_array()) {
    auto& work = version.as_array();
    work.insert(work.begin() + random.between(0, 2), json::object{{"slow", true}});
    work.insert(work.begin() + random.between(0, 3), json::object{{"job", true}});
  }
  return input;
}

Case generate_leaks(Random& random) {
  auto input = generate_versions(random, 1, [](Random& choices) {
    return json::object{{"leaked", choices.percent(30)}, {"job", choices.percent(50)}};
  });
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
