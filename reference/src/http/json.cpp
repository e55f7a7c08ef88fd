#include "eleventh/http/json.h"

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "http/text.h"

namespace eleventh {

namespace json = boost::json;
namespace {

// At most. Each value follows one of these characters, and is built on the parser's stack and then copied.
size_t memory_to_parse(std::string_view text) {
  const size_t values = 1 + std::ranges::count_if(text, [](char character) {
                          return character == ',' || character == ':' || character == '[' || character == '{';
                        });
  return 2 * (text.size() + values * sizeof(json::value));
}

}  // namespace

json::value read_json(const Exchange& exchange) {
  std::string_view type = exchange.request().header("Content-Type").value_or("");
  type = type.substr(0, type.find_first_of("; "));
  if (!detail::equal_ignoring_case(type, "application/json") && !type.ends_with("+json")) {
    throw StatusError(415, "the body must have Content-Type: application/json");
  }
  std::string_view text = exchange.request().body();
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  detail::claim_json_memory(exchange, memory_to_parse(text));
  json::parse_options options;
  options.max_depth = kMaxJsonDepth;
  boost::system::error_code error;
  json::value value = json::parse(
      text, error, json::make_shared_resource<json::monotonic_resource>(4 * text.size()), options);
  if (error) throw StatusError(400, "the body is not valid JSON: " + error.message());
  return value;
}

void send_json(Exchange& exchange, const json::value& body) {
  exchange.response().header("Content-Type", "application/json");
  // Boost.JSON copies strings as they are, and a client's parser may refuse the whole document for one byte.
  exchange.send(detail::as_utf8(json::serialize(body)));
}

}  // namespace eleventh
