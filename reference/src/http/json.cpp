#include "eleventh/http/json.h"

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/locale/utf.hpp>

#include "http/text.h"

namespace eleventh {

namespace json = boost::json;
namespace {

// Boost.JSON copies strings as they are, and a client's parser may refuse the whole document for one byte.
std::string as_utf8(std::string bytes) {
  namespace utf = boost::locale::utf;
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) return bytes;
  std::string text;
  for (auto at = bytes.cbegin(); at != bytes.cend();) {
    auto next = at;
    const utf::code_point decoded = utf::utf_traits<char>::decode(next, bytes.cend());
    if (decoded == utf::illegal || decoded == utf::incomplete) {
      text += "\xEF\xBF\xBD";
      ++at;
    } else {
      text.append(at, next);
      at = next;
    }
  }
  return text;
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
  exchange.send(as_utf8(json::serialize(body)));
}

}  // namespace eleventh
