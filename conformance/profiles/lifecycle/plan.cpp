#include "conformance/profiles/lifecycle/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>

namespace eleventh::conformance::lifecycle {

bool Step::has_action(std::string_view name) const {
  return std::ranges::any_of(
      actions(), [&](const json::value& each) { return text_at(each.as_object(), "do") == name; });
}

std::string Step::label() const {
  constexpr std::array kNames{"onRequest",  "before hook", "route",      "executor",  "onCancel",
                              "error hook", "after hook",  "onComplete", "close task"};
  return fmt::format("{} {}", kNames.at(static_cast<std::size_t>(stage)), id);
}

Plan::Plan(const Case& input)
    : blocks_(1),
      concurrent_(flag_at(input, "concurrent")),
      in_waves_(input.contains("total")),
      pipelined_(flag_at(input, "pipelined")) {
  constexpr std::size_t kMostRequests = 2000;
  add_items(list_at(input.at("app").as_object(), "items"), root());
  const auto& requests = list_at(input, "requests");
  const auto total = in_waves_ && !requests.empty()
                         ? std::clamp<std::size_t>(number_at(input, "total"), 1, kMostRequests)
                         : requests.size();
  for (std::size_t nth = 0; nth < total; ++nth) add_call(requests[nth % requests.size()].as_object());
}

void Plan::add_items(const json::array& items, const Block* block) {
  static const std::map<std::string_view, Stage> kStages{
      {"on_request", Stage::kOnRequest}, {"before", Stage::kBefore}, {"route", Stage::kWork},
      {"error", Stage::kError},          {"after", Stage::kAfter},   {"on_complete", Stage::kOnComplete}};
  for (const auto& each : items) {
    const auto& item = each.as_object();
    if (text_at(item, "kind") == "block") {
      blocks_.push_back({block, block->depth + 1, block->path + std::string(text_at(item, "path"))});
      add_items(list_at(item, "items"), &blocks_.back());
    } else {
      add_step(item, kStages.at(text_at(item, "kind")), block);
    }
  }
}

void Plan::add_step(const json::object& spec, Stage stage, const Block* block) {
  steps_.push_back({text_at(spec, "id"), stage, block, &spec, steps_.size()});
  for (const auto& each : list_at(spec, "actions")) {
    const auto& act = each.as_object();
    padded_ = padded_ || is_large(act);
    has_gates_ = has_gates_ || act.contains("gate");
    if (const auto* inner = act.if_contains("step")) {
      add_step(inner->as_object(), text_at(act, "do") == "on_close" ? Stage::kClose : Stage::kExecutor,
               block);
    }
  }
  for (const auto& executor : list_at(spec, "executors")) {
    add_step(executor.as_object(), Stage::kExecutor, block);
  }
  if (const auto* on_cancel = spec.if_contains("on_cancel")) {
    add_step(on_cancel->as_object(), Stage::kOnCancel, block);
  }
}

void Plan::add_call(const json::object& request) {
  Call call;
  call.id = fmt::format("r{}", calls_.size() + 1);
  call.method = text_at(request, "method");
  call.leave = text_at(request, "leave");
  call.query = text_at(request, "query");
  call.headers = text_at(request, "headers");
  call.astray = flag_at(request, "astray");
  call.target = find(text_at(request, "to"));
  if (call.target == nullptr || call.target->stage != Stage::kWork) {
    throw std::invalid_argument("a request is aimed at no route of the app");
  }
  const auto path_of = [](const Step& route) {
    return route.block->path + std::string(text_at(*route.spec, "path"));
  };
  call.path = call.astray ? call.target->block->path + "/none" : path_of(*call.target);
  for (const auto& route : steps_) {
    if (route.stage != Stage::kWork || path_of(route) != call.path) continue;
    for (const auto& method : list_at(*route.spec, "methods")) {
      if (call.allowed.emplace_back(method.as_string()) != call.method) continue;
      call.target = &route;
      call.hit = true;
    }
  }
  calls_.push_back(std::move(call));
}

const Step* Plan::find(std::string_view id) const {
  const auto found = std::ranges::find(steps_, id, &Step::id);
  return found == steps_.end() ? nullptr : &*found;
}

const Step* Plan::step_at(const json::object& holder, std::string_view key) const {
  const auto* inner = holder.if_contains(key);
  return inner != nullptr ? find(text_at(inner->as_object(), "id")) : nullptr;
}

Steps Plan::executors_of(const Step& route) const {
  Steps executors;
  for (const auto& executor : list_at(*route.spec, "executors")) {
    executors.push_back(find(text_at(executor.as_object(), "id")));
  }
  return executors;
}

Steps Plan::hooks(Stage stage, const Block* block) const {
  Steps due;
  for (const auto& step : steps_) {
    if (step.stage == stage && step.block->encloses(block)) {
      due.push_back(&step);
    }
  }
  const int direction = stage == Stage::kBefore ? 1 : -1;
  std::ranges::sort(due, {},
                    [&](const Step* hook) { return std::pair(direction * hook->block->depth, hook->order); });
  return due;
}

}  // namespace eleventh::conformance::lifecycle
