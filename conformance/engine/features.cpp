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

}  // namespace

bool uses_feature(const json::value& app, std::string_view feature) {
  const auto uses = [&](const json::value& inner) { return uses_feature(inner, feature); };
  if (const auto* list = app.if_array()) return std::ranges::any_of(*list, uses);
  const auto* object = app.if_object();
  return object != nullptr &&
         (is_feature(app, feature) ||
          std::ranges::any_of(*object, [&](const auto& member) { return uses(member.value()); }));
}

void remove_feature(json::value& app, std::string_view feature) {
  if (auto* list = app.if_array()) {
    const auto unwanted = [&](const json::value& each) { return is_feature(each, feature); };
    list->erase(std::remove_if(list->begin(), list->end(), unwanted), list->end());
    for (auto& element : *list) remove_feature(element, feature);
  } else if (auto* object = app.if_object()) {
    for (auto& member : *object) remove_feature(member.value(), feature);
  }
}

bool rule_needs(std::string_view rule, std::string_view feature) {
  using Need = std::pair<std::string_view, std::string_view>;
  static constexpr std::array kNeeds{
      Need{"HOOK-1", "on_request"},  Need{"HOOK-2", "before"},       Need{"HOOK-4", "after"},
      Need{"HOOK-5", "on_complete"}, Need{"ERR-1", "error"},         Need{"ERR-2", "error"},
      Need{"ERR-3", "error"},        Need{"ERR-4", "error"},         Need{"CLOSE-1", "on_close"},
      Need{"CLOSE-2", "on_close"},   Need{"CLOSE-3", "on_close"},    Need{"CLOSE-3", "on_complete"},
      Need{"CTX-2", "remember"},     Need{"EXEC-2", "add_executor"}, Need{"EXEC-3", "cancel"},
      Need{"EXEC-4", "cancel"},      Need{"FIN-5", "cancel"}};
  return std::ranges::count(kNeeds, Need{rule, feature}) > 0;
}

}  // namespace eleventh::conformance
