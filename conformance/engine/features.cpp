#include "conformance/engine/features.h"

#include <algorithm>
#include <array>
#include <utility>

namespace eleventh::conformance {
namespace {

bool is_feature(const json::value& node, std::string_view feature) {
  const auto* object = node.if_object();
  return object != nullptr && (text_at(*object, "kind") == feature || text_at(*object, "do") == feature);
}

bool is_variant(const json::value& node, std::string_view feature) {
  const auto dot = feature.find('.');
  if (dot == std::string_view::npos || !is_feature(node, feature.substr(0, dot))) return false;
  const auto field = feature.substr(dot + 1);
  const auto* step = node.get_object().if_contains("step");
  if (field == "nested") return step != nullptr && uses_feature(*step, feature.substr(0, dot));
  const auto& methods = list_at(node.get_object(), "methods");
  return node.get_object().contains(field) || std::ranges::contains(methods, json::value(field));
}

}  // namespace

bool uses_feature(const json::value& app, std::string_view feature) {
  const auto uses = [&](const json::value& inner) { return uses_feature(inner, feature); };
  if (const auto* list = app.if_array()) return std::ranges::any_of(*list, uses);
  const auto* object = app.if_object();
  return object != nullptr &&
         (is_feature(app, feature) || is_variant(app, feature) ||
          std::ranges::any_of(*object, [&](const auto& member) { return uses(member.value()); }));
}

void remove_feature(json::value& app, std::string_view feature) {
  if (auto* list = app.if_array()) {
    const auto unwanted = [&](const json::value& each) { return is_feature(each, feature); };
    list->erase(std::remove_if(list->begin(), list->end(), unwanted), list->end());
    for (auto& element : *list) remove_feature(element, feature);
  } else if (auto* object = app.if_object()) {
    if (feature == "throw.status" && is_variant(app, feature)) object->erase("status");
    for (auto& member : *object) remove_feature(member.value(), feature);
  }
}

bool rule_needs(std::string_view rule, std::string_view feature) {
  using Need = std::pair<std::string_view, std::string_view>;
  static constexpr std::array kNeeds{Need{"HOOK-1", "on_request"},
                                     Need{"HOOK-2", "before"},
                                     Need{"HOOK-4", "after"},
                                     Need{"HOOK-5", "on_complete"},
                                     Need{"ERR-1", "error"},
                                     Need{"ERR-2", "error"},
                                     Need{"ERR-3", "error"},
                                     Need{"ERR-4", "error"},
                                     Need{"CLOSE-1", "on_close"},
                                     Need{"CLOSE-2", "on_close"},
                                     Need{"CLOSE-3", "on_close"},
                                     Need{"CLOSE-3", "on_complete"},
                                     Need{"CTX-2", "remember"},
                                     Need{"EXEC-2", "add_executor"},
                                     Need{"EXEC-3", "cancel"},
                                     Need{"EXEC-4", "cancel"},
                                     Need{"FIN-5", "cancel"},
                                     Need{"FIN-1", "after"},
                                     Need{"FIN-2", "after"},
                                     Need{"FIN-3", "after"},
                                     Need{"FIN-4", "after"},
                                     Need{"FIN-5", "after"},
                                     Need{"SSE-3", "stream.max_events"},
                                     Need{"SSE-3", "stream.max_ms"},
                                     Need{"STOP-5", "read_stopping"},
                                     Need{"TX-3", "transaction.nested"}};
  return std::ranges::count(kNeeds, Need{rule, feature}) > 0;
}

}  // namespace eleventh::conformance
