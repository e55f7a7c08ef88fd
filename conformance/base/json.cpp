#include "conformance/base/json.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <utility>

namespace eleventh::conformance {

std::string_view text_at(const json::object& object, std::string_view key) {
  const auto* value = object.if_contains(key);
  return value != nullptr ? std::string_view(value->as_string()) : std::string_view();
}

bool flag_at(const json::object& object, std::string_view key) {
  const auto* value = object.if_contains(key);
  return value != nullptr && !value->is_null() && value->as_bool();
}

int number_at(const json::object& object, std::string_view key) {
  const auto* value = object.if_contains(key);
  return value != nullptr ? value->to_number<int>() : 0;
}

const json::array& list_at(const json::object& object, std::string_view key) {
  static const json::array kEmpty;
  const auto* value = object.if_contains(key);
  return value != nullptr && !value->is_null() ? value->as_array() : kEmpty;
}

json::value parse_json(std::string_view text, json::storage_ptr storage) {
  json::parse_options options;
  options.max_depth = 64;
  return json::parse(text, std::move(storage), options);
}

std::string to_text(const json::value& value) { return json::serialize(value); }

std::string to_text(const json::object& object) { return json::serialize(object); }

json::array array_of(Objects objects) {
  json::array array;
  array.reserve(objects.size());
  for (auto& object : objects) {
    array.emplace_back(std::move(object));
  }
  return array;
}

}  // namespace eleventh::conformance
