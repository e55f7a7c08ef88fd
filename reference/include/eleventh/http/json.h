// JSON in and out, with Boost.JSON. Apart from the other headers because it is slow to compile. Include
// <boost/json.hpp> too for parse, serialize and value_to.
//
//   app.post("/echo", [](Exchange& x) { send_json(x, {{"got", read_json(x)}}); });
#pragma once

#include <boost/json/value.hpp>

#include "eleventh/http/exchange.h"

namespace eleventh {

inline constexpr size_t kMaxJsonDepth = 64;

// Throws a 415 unless the body is labelled as JSON, which a foreign page's form cannot do, and a 400 if it is
// malformed or nested deeper than kMaxJsonDepth. Parks and throws as Request::body() does; the value counts
// against the server's body_memory until the request ends.
boost::json::value read_json(const Exchange& exchange);
// As Exchange::send, with the response's status. Bytes that are not UTF-8 become U+FFFD.
void send_json(Exchange& exchange, const boost::json::value& body);

namespace detail {
void send_json_text(Exchange& exchange, std::string_view text);
}

// A template, so that braces still mean a value.
template <std::same_as<JsonText> Text>
void send_json(Exchange& exchange, const Text& body) {
  detail::send_json_text(exchange, body.text);
}

// The members of a JSON object that a client sent. One that is missing or malformed is a 400 that names it,
// as in "'items[2].count' is not a number in range".
//
//   const JsonFields order(read_json(x));
//   for (const JsonFields& item : order.get<std::vector<JsonFields>>("items")) ...
class JsonFields {
 public:
  explicit JsonFields(boost::json::value value);

  // T is std::string, a number, bool, Uuid, Timestamp, Date, JsonFields or boost::json::value; a vector; or
  // an optional, which is empty for a member that is absent or null.
  template <class T>
  T get(std::string_view name) const {
    const std::string path = prefix_ + std::string(name);
    if (const boost::json::value* member = object_->if_contains(name)) return convert<T>(*member, path);
    if constexpr (detail::kIsOptional<T>) return std::nullopt;
    detail::refuse_field(path, "is missing");
  }

 private:
  JsonFields(const JsonFields& outer, const boost::json::value& value, const std::string& name);

  template <class T>
  T convert(const boost::json::value& value, const std::string& name) const {
    if constexpr (std::same_as<T, boost::json::value>) {
      return value;
    } else if constexpr (std::same_as<T, JsonFields>) {
      return JsonFields(*this, value, name);
    } else if constexpr (detail::kIsOptional<T>) {
      return value.is_null() ? T() : T(convert<typename T::value_type>(value, name));
    } else if constexpr (detail::kIsVector<T>) {
      if (!value.is_array()) detail::refuse_field(name, "is not an array");
      T all;
      for (const boost::json::value& element : value.get_array())
        all.push_back(
            convert<typename T::value_type>(element, name + "[" + std::to_string(all.size()) + "]"));
      return all;
    } else if constexpr (std::same_as<T, bool>) {
      if (!value.is_bool()) detail::refuse_field(name, "is not true or false");
      return value.get_bool();
    } else if constexpr (std::is_arithmetic_v<T>) {
      boost::system::error_code error;
      const T number = value.to_number<T>(error);
      if (error || !std::isfinite(number)) detail::refuse_field(name, "is not a number in range");
      return number;
    } else {
      if (!value.is_string()) detail::refuse_field(name, "is not a string");
      detail::check_text(name, value.get_string());
      return detail::convert_field<T>(name, value.get_string());
    }
  }

  std::shared_ptr<const boost::json::value> root_;
  const boost::json::object* object_;
  std::string prefix_;
};

}  // namespace eleventh
