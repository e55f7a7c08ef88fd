#include "lifecycle/json_parser.h"

#include <array>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/value_stack.hpp>
#include <charconv>

namespace eleventh::detail {
namespace {

namespace json = boost::json;
using boost::system::error_code;

// A handler for json::basic_parser. The text comes whole, so no number comes in parts.
struct ValueBuilder {
  static constexpr size_t max_object_size = json::object::max_size();
  static constexpr size_t max_array_size = json::array::max_size();
  static constexpr size_t max_key_size = json::string::max_size();
  static constexpr size_t max_string_size = json::string::max_size();

  bool on_double(double approximation, json::string_view text, error_code& /*error*/) {
    double nearest = approximation;  // Stays so if the number is out of range.
    std::from_chars(text.begin(), text.end(), nearest);
    return push(&json::value_stack::push_double, nearest);
  }

  bool on_object_end(size_t size, error_code& /*error*/) {
    return push(&json::value_stack::push_object, size);
  }
  bool on_array_end(size_t size, error_code& /*error*/) { return push(&json::value_stack::push_array, size); }
  bool on_key_part(json::string_view text, size_t /*size*/, error_code& /*error*/) {
    return push(&json::value_stack::push_chars, text);
  }
  bool on_key(json::string_view text, size_t /*size*/, error_code& /*error*/) {
    return push(&json::value_stack::push_key, text);
  }
  bool on_string_part(json::string_view text, size_t /*size*/, error_code& /*error*/) {
    return push(&json::value_stack::push_chars, text);
  }
  bool on_string(json::string_view text, size_t /*size*/, error_code& /*error*/) {
    return push(&json::value_stack::push_string, text);
  }
  bool on_int64(int64_t number, json::string_view /*text*/, error_code& /*error*/) {
    return push(&json::value_stack::push_int64, number);
  }
  bool on_uint64(uint64_t number, json::string_view /*text*/, error_code& /*error*/) {
    return push(&json::value_stack::push_uint64, number);
  }
  bool on_bool(bool truth, error_code& /*error*/) { return push(&json::value_stack::push_bool, truth); }
  bool on_null(error_code& /*error*/) { return push(&json::value_stack::push_null); }

  static bool on_document_begin(error_code& /*error*/) { return true; }
  static bool on_document_end(error_code& /*error*/) { return true; }
  static bool on_object_begin(error_code& /*error*/) { return true; }
  static bool on_array_begin(error_code& /*error*/) { return true; }
  static bool on_number_part(json::string_view /*text*/, error_code& /*error*/) { return true; }
  static bool on_comment_part(json::string_view /*text*/, error_code& /*error*/) { return true; }
  static bool on_comment(json::string_view /*text*/, error_code& /*error*/) { return true; }

  bool push(auto method, auto... value) {
    (values.*method)(value...);
    return true;
  }

  json::value_stack& values;
};

}  // namespace

json::value parse_json(std::string_view text, size_t max_depth, error_code& error,
                       json::storage_ptr storage) {
  alignas(json::value) std::array<unsigned char, 4096> scratch;
  json::value_stack values({}, scratch.data(), scratch.size());
  values.reset(std::move(storage));
  json::parse_options options;
  options.max_depth = max_depth;
  json::basic_parser<ValueBuilder> parser(options, ValueBuilder{values});
  const size_t parsed = parser.write_some(false, text.data(), text.size(), error);
  if (!error && parsed < text.size()) error = json::error::extra_data;
  return error ? json::value() : values.release();
}

}  // namespace eleventh::detail
