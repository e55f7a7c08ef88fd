// Lines are route patterns, and the last is a path. A match must be able to give each of its variables.

#include <cstdint>
#include <cstdlib>

#include "eleventh/lifecycle/status_error.h"
#include "http/router.h"
#include "http/text.h"

using namespace eleventh::detail;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string_view text(reinterpret_cast<const char*>(data), size);
  Router router;
  while (text.contains('\n')) {
    try {
      router.add("GET", std::string(take_until(text, '\n')), nullptr);
    } catch (const std::invalid_argument&) {
      // A refusal is a right answer.
    }
  }
  const std::string raw = "/" + std::string(text);
  std::string path;
  try {
    path = normalize_path(raw);
  } catch (const eleventh::StatusError&) {
    return 0;
  }
  if (normalize_path(path) != path || (is_surely_normal(raw) && raw != path)) std::abort();
  const Endpoint* endpoint = router.match("GET", path);
  if ((endpoint == nullptr) != router.allowed_methods(path).empty()) std::abort();
  if (endpoint == nullptr) return 0;

  std::string rebuilt;
  for (const RoutePattern::Segment& segment : endpoint->pattern.segments) {
    const bool literal = segment.kind == RoutePattern::Kind::literal;
    rebuilt.append("/").append(literal ? segment.text
                                       : endpoint->pattern.extract(segment.text, path).value());
  }
  if (rebuilt != path) std::abort();
  return 0;
}
