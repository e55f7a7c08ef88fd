#include "eleventh/http/json.h"

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/serialize.hpp>

#include "http/media_type.h"
#include "http/text.h"
#include "lifecycle/json_parser.h"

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
  const Request& request = exchange.request();
  if (!detail::has_media_type(request, "application/json") && !detail::media_type(request).ends_with("+json"))
    throw InputError(415, "the body must have Content-Type: application/json");
  std::string_view text = request.body();
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  detail::claim_json_memory(exchange, memory_to_parse(text));
  boost::system::error_code error;
  json::value value = detail::parse_json(
      text, kMaxJsonDepth, error, json::make_shared_resource<json::monotonic_resource>(4 * text.size()));
  if (error) throw InputError("the body is not valid JSON: " + error.message());
  return value;
}

void send_json(Exchange& exchange, const json::value& body) {
  // Boost.JSON copies strings as they are, and a client's parser may refuse the whole document for one byte.
  detail::send_json_text(exchange, detail::as_utf8(json::serialize(body)));
}

void detail::send_json_text(Exchange& exchange, std::string_view text) {
  exchange.response().header("Content-Type", "application/json");
  exchange.send(text);
}

JsonFields::JsonFields(json::value value) : root_(std::make_shared<const json::value>(std::move(value))) {
  object_ = root_->if_object();
  if (object_ == nullptr) throw InputError("the body is not a JSON object");
}

JsonFields::JsonFields(const JsonFields& outer, const json::value& value, const std::string& name)
    : root_(outer.root_), object_(value.if_object()), prefix_(name + ".") {
  if (object_ == nullptr) detail::refuse_field(name, "is not an object");
}

}  // namespace eleventh
