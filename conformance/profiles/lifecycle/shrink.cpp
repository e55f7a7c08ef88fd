#include "conformance/engine/shrink.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "conformance/engine/features.h"
#include "conformance/profiles/lifecycle/lifecycle.h"
#include "conformance/profiles/lifecycle/plan.h"

namespace eleventh::conformance::lifecycle {
namespace {

using Values = std::vector<json::value>;

bool holds_routes(const json::value& item) {
  const auto kind = text_at(item.as_object(), "kind");
  return kind == "route" || kind == "block";
}

// The items with a block dissolved into them, and with the hooks ahead of the routes.
void add_rearranged(const json::array& items, Values& found) {
  for (std::size_t at = 0; at < items.size(); ++at) {
    if (const auto* inner = items[at].as_object().if_contains("items")) {
      json::array flat(items);
      flat.insert(flat.erase(flat.begin() + at), inner->as_array().begin(), inner->as_array().end());
      found.emplace_back(std::move(flat));
    }
  }
  json::array ordered(items);
  std::stable_partition(ordered.begin(), ordered.end(), std::not_fn(holds_routes));
  if (ordered != items) {
    found.emplace_back(std::move(ordered));
  }
}

// The actions with those of a step that one of them registers in its place.
void add_inlined(const json::array& actions, Values& found) {
  for (const auto& act : actions) {
    const auto* inner = act.as_object().if_contains("step");
    if (inner != nullptr && text_at(act.as_object(), "do") == "add_executor") {
      json::array kept;
      for (const auto& each : list_at(inner->as_object(), "actions")) {
        if (text_at(each.as_object(), "do") != "cancel") {
          kept.push_back(each);
        }
      }
      found.emplace_back(std::move(kept));
    }
  }
}

Values simpler(std::string_view key, const json::value& value) {
  Values found;
  if (const auto* list = value.if_array(); list != nullptr && key != "methods") {
    found = shorter_lists(*list);
    if (key == "items") {
      add_rearranged(*list, found);
    } else if (key == "actions") {
      add_inlined(*list, found);
    }
  } else if (const auto* object = value.if_object()) {
    const char* const status = text_at(*object, "do") == "throw" ? "status" : "";
    for (const auto* optional :
         {"on_cancel", "leave", "astray", "query", "headers", "pad", "total", status}) {
      if (object->contains(optional)) {
        found.emplace_back(*object).get_object().erase(optional);
      }
    }
  } else if (value.is_bool() && value.get_bool()) {
    found.emplace_back(false);
  } else if (key == "total" && value.as_int64() > 1) {
    found.emplace_back(value.as_int64() * 3 / 4);
  }
  return found;
}

void use_only_get(json::value& node) {
  if (auto* list = node.if_array()) {
    for (auto& element : *list) {
      use_only_get(element);
    }
  } else if (auto* object = node.if_object()) {
    for (auto& member : *object) {
      if (member.key() == "methods") {
        member.value().emplace_array().emplace_back("GET");
      } else if (member.key() == "method") {
        member.value() = "GET";
      } else {
        use_only_get(member.value());
      }
    }
  }
}

// The boldest cuts, which spare most of the small ones. Those that change nothing are among them.
std::vector<Case> sweeping(const Case& input) {
  std::vector<Case> found;
  // Fewer requests make every later try quicker.
  if (const int total = number_at(input, "total"); total > 1) found.emplace_back(input)["total"] = total / 2;
  for (const auto& request : list_at(input, "requests")) {
    found.emplace_back(input)["requests"].emplace_array().push_back(request);
  }
  for (const auto* name : {"on_close", "before", "error", "after", "wait", "add_executor", "remember",
                           "build", "send", "throw"}) {
    json::value cut(input);
    remove_feature(cut, name);
    found.push_back(std::move(cut.get_object()));
  }
  json::value plain(input);
  use_only_get(plain);
  found.push_back(std::move(plain.get_object()));
  return found;
}

bool has_requests(const Case& input) {
  try {
    return !Plan(input).calls().empty();
  } catch (const std::invalid_argument&) {
    return false;
  }
}

}  // namespace

std::vector<Case> shrink(const Case& input) {
  auto found = sweeping(input);
  std::erase(found, input);
  std::ranges::move(variants(input, simpler), std::back_inserter(found));
  std::erase_if(found, std::not_fn(has_requests));
  return found;
}

}  // namespace eleventh::conformance::lifecycle
