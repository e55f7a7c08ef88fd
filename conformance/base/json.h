#pragma once

// Apps and cases are JSON throughout: what is generated is what is sent, shrunk, shown and saved.

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace eleventh::conformance {

namespace json = boost::json;

// Readers for which a missing key is empty, false or zero. A wrong type throws.
std::string_view text_at(const json::object& object, std::string_view key);
bool flag_at(const json::object& object, std::string_view key);
int number_at(const json::object& object, std::string_view key);
const json::array& list_at(const json::object& object, std::string_view key);

// Throws boost::system::system_error, also on nesting deeper than 64.
json::value parse_json(std::string_view text, json::storage_ptr storage = {});
std::string to_text(const json::value& value);
std::string to_text(const json::object& object);

using Objects = std::vector<json::object>;

json::array array_of(Objects objects);

}  // namespace eleventh::conformance
