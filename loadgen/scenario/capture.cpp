#include "loadgen/scenario/capture.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

namespace eleventh::loadgen {

std::optional<std::string> Capture::find_in(std::string_view content) const {
  if (source == Source::kRegex) {
    return pattern->first_group_in(content);
  }
  // What comes before the JSON is a byte order mark, or framing such as Socket.IO's digits.
  const auto start = content.find_first_of("{[");
  content.remove_prefix(start == std::string_view::npos || key.empty() ? 0 : start);
  boost::system::error_code error;
  const boost::json::value document = boost::json::parse(content, error);
  const boost::json::value* found = error ? nullptr : document.find_pointer(key, error);
  if (found == nullptr || found->is_null()) {
    return std::nullopt;
  }
  return found->is_string() ? std::string(found->get_string()) : boost::json::serialize(*found);
}

}  // namespace eleventh::loadgen
