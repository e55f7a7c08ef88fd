#include "conformance/engine/shrink.h"

#include <rapidcheck/Shrinkable.h>
#include <rapidcheck/seq/Create.h>
#include <rapidcheck/shrinkable/Create.h>
#include <rapidcheck/shrinkable/Operations.h>

#include <algorithm>
#include <set>
#include <utility>

namespace eleventh::conformance {
namespace {

// Tries each replacement in place, inside `whole`, and puts the original back.
void collect(const json::value& whole, std::string_view key, json::value& node,
             const Replacements& replacements, std::vector<Case>& found) {
  for (auto& replacement : replacements(key, node)) {
    node.swap(replacement);
    found.push_back(whole.as_object());
    node.swap(replacement);
  }
  if (auto* object = node.if_object()) {
    for (auto& member : *object) {
      collect(whole, member.key(), member.value(), replacements, found);
    }
  } else if (auto* list = node.if_array()) {
    for (auto& element : *list) {
      collect(whole, key, element, replacements, found);
    }
  }
}

std::vector<json::value> simpler_values(std::string_view /*key*/, const json::value& value) {
  std::vector<json::value> simpler;
  if (const auto* list = value.if_array()) {
    simpler = shorter_lists(*list);
  } else if (value.is_bool() && value.get_bool()) {
    simpler.emplace_back(false);
  } else if (const auto* number = value.if_int64()) {
    for (const auto lower : std::set<std::int64_t>{1, *number / 2, *number - 1}) {
      if (lower >= 1 && lower < *number) {
        simpler.emplace_back(lower);
      }
    }
  }
  return simpler;
}

}  // namespace

std::vector<Case> variants(const Case& input, const Replacements& replacements) {
  std::vector<Case> found;
  json::value whole(input);
  collect(whole, "", whole, replacements, found);
  return found;
}

std::vector<json::value> shorter_lists(const json::array& list) {
  std::vector<json::value> shorter;
  const auto without = [&](std::size_t from, std::size_t to) {
    json::array rest(list);
    rest.erase(rest.begin() + from, rest.begin() + to);
    shorter.emplace_back(std::move(rest));
  };
  if (list.size() > 3) {
    without(0, list.size() / 2);
    without(list.size() / 2, list.size());
  }
  for (std::size_t at = 0; at < list.size(); ++at) {
    without(at, at + 1);
  }
  return shorter;
}

std::vector<Case> shrink_anywhere(const Case& input) { return variants(input, simpler_values); }

GeneratedCase generate_case(const Property& property, std::uint64_t seed, int index, int count) {
  const int period = std::min(count, 100);
  return property.generator.generate(seed, property.name, index, (index % period + 1) * 100 / period);
}

void minimise(const Property& property, const GeneratedCase& generated,
              const std::function<bool(const Case&)>& still_fails, const std::function<bool()>& out_of_time) {
  Case input = generated.input;
  // Different draws and cuts often give one case.
  std::set<std::string> tried{to_text(input)};
  const auto is_new_and_fails = [&](const Case& variant) {
    return !out_of_time() && tried.insert(to_text(variant)).second && still_fails(variant);
  };
  if (property.shrinks_draws && generated.shrinkable) {
    input = rc::shrinkable::findLocalMin(*generated.shrinkable, is_new_and_fails).first;
  }
  // After a success the search goes on from the same place, and comes to the variants before it last. They
  // have just been tried in nearly the same form.
  constexpr std::size_t kBoldest = 24;  // The first variants cut the most, so among them it starts again.
  std::size_t place = 0;
  const auto shrinks = [&](const Case& larger) {
    auto smaller = out_of_time() ? std::vector<Case>() : property.shrink(larger);
    place = place >= kBoldest && place < smaller.size() ? place : 0;
    std::rotate(smaller.begin(), smaller.begin() + static_cast<std::ptrdiff_t>(place), smaller.end());
    return rc::seq::fromContainer(std::move(smaller));
  };
  rc::shrinkable::findLocalMin(rc::shrinkable::shrinkRecur(input, shrinks), [&](const Case& variant) {
    const bool fails = is_new_and_fails(variant);
    place += fails ? 0 : 1;
    return fails;
  });
}

}  // namespace eleventh::conformance
