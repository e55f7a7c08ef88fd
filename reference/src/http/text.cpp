#include "http/text.h"

#include <fmt/core.h>

#include <iomanip>
#include <sstream>

#include <array>
#include <boost/beast/http/status.hpp>
#include <boost/locale/utf.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/grammar/lut_chars.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <charconv>
#include <utility>

#include "eleventh/lifecycle/status_error.h"

namespace eleventh::detail {
namespace {

namespace urls = boost::urls;

constexpr auto kPathCharacters = urls::pchars + urls::grammar::lut_chars('/');

}  // namespace

bool is_made_of(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [&](char character) {
    const char lower = to_lower(character);
    return (lower >= 'a' && lower <= 'z') || (lower >= '0' && lower <= '9') ||
           std::ranges::contains(others, character);
  });
}

bool is_token(std::string_view text) { return !text.empty() && is_made_of(text, "-!#$%&'*+.^_`|~"); }

void check_header(std::string_view name, std::string_view value) {
  if (!is_token(name)) throw std::invalid_argument("a header's name must be a token");
  const auto is_control = [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7f; };
  if (std::ranges::any_of(value, is_control)) {
    throw std::invalid_argument("the value of header " + std::string(name) + " holds a control character");
  }
  if (equal_ignoring_case(name, "Content-Length") || equal_ignoring_case(name, "Transfer-Encoding")) {
    throw std::invalid_argument(std::string(name) + " is set from the body, not by hand");
  }
}

std::string percent_decode(std::string_view text, bool plus_is_space) {
  // Boost.URL refuses a stray "%", which browsers send in queries.
  std::string decoded;
  decoded.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += plus_is_space && text[i] == '+' ? ' ' : text[i];
    }
  }
  return decoded;
}

bool is_surely_normal(std::string_view path) {
  char previous = 0;
  return std::ranges::all_of(path, [&](char character) {
    const bool hidden = std::exchange(previous, character) == '/' && character == '.';
    return !hidden && kPathCharacters(character);
  });
}

std::string normalize_path(std::string_view path) {
  if (!urls::make_pct_string_view(path)) throw StatusError(400, "the path has a malformed percent escape");
  std::string normal;
  bool ends_in_folder = false;
  for (bool more = !path.empty(); more;) {
    path.remove_prefix(1);
    const std::string_view raw = path.substr(0, path.find('/'));
    path.remove_prefix(raw.size());
    more = !path.empty();
    const std::string segment = percent_decode(raw);
    ends_in_folder = segment == "." || segment == "..";
    if (segment == ".." && !normal.empty()) normal.erase(normal.rfind('/'));
    if (!ends_in_folder) normal.append("/").append(urls::encode(segment, urls::pchars));
  }
  return ends_in_folder ? normal + "/" : normal;
}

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

// Without strftime, which follows the locale.
std::string http_date(time_t time) {
  static constexpr std::array kDays{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  static constexpr std::array kMonths{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                      "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  tm utc{};
  gmtime_r(&time, &utc);
  return fmt::format("{}, {:02} {} {:04} {:02}:{:02}:{:02} GMT", kDays[utc.tm_wday], utc.tm_mday,
                     kMonths[utc.tm_mon], utc.tm_year + 1900, utc.tm_hour, utc.tm_min, utc.tm_sec);
}

std::optional<time_t> parse_http_date(std::string_view text) {
  std::istringstream input{std::string(text)};
  input.imbue(std::locale::classic());
  tm utc{};
  if (!(input >> std::get_time(&utc, "%a, %d %b %Y %H:%M:%S GMT"))) return std::nullopt;
  return timegm(&utc);
}

std::string_view reason_phrase(int status) {
  const auto known = boost::beast::http::int_to_status(status);
  if (known == boost::beast::http::status::unknown) return "Status";
  const auto phrase = boost::beast::http::obsolete_reason(known);
  return {phrase.data(), phrase.size()};
}

}  // namespace eleventh::detail
