#include "http/media_type.h"

#include <array>
#include <boost/beast/http/rfc7230.hpp>

#include "http/text.h"

namespace eleventh::detail {
namespace {

// What a browser must be told in order to show or run a file.
constexpr auto kTypes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {".avif", "image/avif"},
    {".css", "text/css; charset=utf-8"},
    {".csv", "text/csv; charset=utf-8"},
    {".gif", "image/gif"},
    {".htm", "text/html; charset=utf-8"},
    {".html", "text/html; charset=utf-8"},
    {".ico", "image/vnd.microsoft.icon"},
    {".jpeg", "image/jpeg"},
    {".jpg", "image/jpeg"},
    {".js", "text/javascript; charset=utf-8"},
    {".json", "application/json"},
    {".mjs", "text/javascript; charset=utf-8"},
    {".mp3", "audio/mpeg"},
    {".mp4", "video/mp4"},
    {".pdf", "application/pdf"},
    {".png", "image/png"},
    {".svg", "image/svg+xml"},
    {".txt", "text/plain; charset=utf-8"},
    {".wasm", "application/wasm"},
    {".webm", "video/webm"},
    {".webp", "image/webp"},
    {".woff2", "font/woff2"},
    {".xml", "application/xml"},
});

}  // namespace

std::string_view media_type(const Request& request) {
  const std::string_view type = request.header("Content-Type").value_or("");
  return type.substr(0, type.find_first_of("; \t"));
}

bool has_media_type(const Request& request, std::string_view type) {
  return equal_ignoring_case(media_type(request), type);
}

std::optional<std::string> header_parameter(std::string_view value, std::string_view name) {
  value.remove_prefix(std::min(value.find(';'), value.size()));
  for (const auto& [known, text] : boost::beast::http::param_list(value)) {
    if (equal_ignoring_case(known, name)) return std::string(text);
  }
  return std::nullopt;
}

std::string_view media_type_of(const std::filesystem::path& file) {
  const std::string extension = file.extension();
  for (const auto& [known, type] : kTypes) {
    if (equal_ignoring_case(known, extension)) return type;
  }
  return "application/octet-stream";
}

}  // namespace eleventh::detail
