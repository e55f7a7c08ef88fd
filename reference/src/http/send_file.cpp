// Conditional requests and byte ranges, by RFC 9110, sections 13 and 14.

#include <fmt/core.h>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "eleventh/http/exchange.h"
#include "http/media_type.h"
#include "http/open_file.h"
#include "http/response_writer.h"
#include "http/text.h"

namespace eleventh {
namespace {

using detail::OpenFile;

constexpr size_t kReadSize = 128UL << 10;

struct ByteRange {
  uint64_t first;
  uint64_t size;  // 0 if it lies outside the file.
};

struct Version {
  explicit Version(const OpenFile& file)
      : tag(fmt::format(R"("{:x}-{:x}-{:x}")", file.modified().tv_sec, file.modified().tv_nsec, file.size())),
        time(file.modified().tv_sec),
        date(detail::http_date(time)) {}

  bool is_among(std::string_view tags) const { return tags == "*" || tags.contains(tag); }

  std::string tag;
  time_t time;
  std::string date;
};

// One that is too large to hold lies past the end of any file.
std::optional<uint64_t> parse_position(std::string_view text) {
  uint64_t position = UINT64_MAX;
  if (text.empty() || std::from_chars(text.begin(), text.end(), position).ptr != text.end())
    return std::nullopt;
  return position;
}

// Nothing for a header that is malformed or has several ranges, which a server may ignore.
std::optional<ByteRange> parse_range(std::string_view header, uint64_t file_size) {
  if (!detail::equal_ignoring_case(detail::take_until(header, '='), "bytes") || !header.contains('-') ||
      file_size == 0) {
    return std::nullopt;
  }
  const std::string_view start = detail::take_until(header, '-');
  const std::optional<uint64_t> last = header.empty() && !start.empty() ? UINT64_MAX : parse_position(header);
  if (!last) return std::nullopt;
  if (start.empty()) return ByteRange{file_size - std::min(*last, file_size), std::min(*last, file_size)};
  const std::optional<uint64_t> first = parse_position(start);
  if (!first || *first > *last) return std::nullopt;
  return ByteRange{*first, *first < file_size ? std::min(*last, file_size - 1) - *first + 1 : 0};
}

// A date counts only if it is the one that we gave, so a file that is replaced by an older one is sent.
bool client_has(const Request& request, const Version& version) {
  if (const auto tags = request.header("If-None-Match")) return version.is_among(*tags);
  return request.header("If-Modified-Since") == version.date;
}

bool client_accepts(const Request& request, const Version& version) {
  if (const auto tags = request.header("If-Match")) return version.is_among(*tags);
  const std::optional<std::string_view> since = request.header("If-Unmodified-Since");
  return !since || version.time <= detail::parse_http_date(*since).value_or(version.time);
}

// Sets the status, and returns what to send.
ByteRange choose_part(const Request& request, Response& response, const Version& version, uint64_t size) {
  const ByteRange whole{0, size};
  if (response.status() != 200 || (request.method() != "GET" && request.method() != "HEAD")) return whole;
  if (!client_accepts(request, version)) throw InputError(412, "the file has changed");
  if (client_has(request, version)) {
    response.status(304);
    return {};
  }
  const std::string_view resumed = request.header("If-Range").value_or(version.tag);
  const std::optional<ByteRange> range = parse_range(request.header("Range").value_or(""), size);
  if (!range || request.method() != "GET" || (resumed != version.tag && resumed != version.date))
    return whole;
  if (range->size == 0) {
    response.status(416).header("Content-Range", fmt::format("bytes */{}", size));
  } else {
    response.status(206).header(
        "Content-Range", fmt::format("bytes {}-{}/{}", range->first, range->first + range->size - 1, size));
  }
  return *range;
}

// RFC 6266. The plain name is for clients, such as curl, that read no other.
std::string attachment_named(const std::string& name) {
  std::string plain = name;
  std::ranges::replace_if(
      plain, [](char letter) { return !detail::is_made_of({&letter, 1}, " .-_()"); }, '_');
  return fmt::format(R"(attachment; filename="{}"; filename*=UTF-8''{})", plain,
                     boost::urls::encode(detail::as_utf8(name), boost::urls::unreserved_chars));
}

void send_part(detail::Connection& connection, const OpenFile& file, ByteRange part) {
  const size_t capacity = std::min(part.size, kReadSize);
  const auto buffer = std::make_unique_for_overwrite<char[]>(capacity);
  connection.body_open = true;  // Stays so after an exception, which then cuts the connection.
  for (size_t& sent = connection.body_bytes_sent; sent < part.size;) {
    const size_t size = file.read({buffer.get(), std::min(capacity, part.size - sent)}, part.first + sent);
    connection.flush({buffer.get(), size});
    sent += size;
  }
  connection.body_open = false;
}

}  // namespace

void Exchange::send_file(const std::filesystem::path& path, const FileOptions& options) {
  if (sent()) throw AlreadySent();
  const OpenFile file(path);
  const Version version(file);
  const ByteRange part = choose_part(request_, response_, version, file.size());
  response_.header("ETag", version.tag)
      .header("Last-Modified", version.date)
      .header("Accept-Ranges", "bytes");
  if (response_.status() == 304 || response_.status() == 416) return send("");

  response_.header("Content-Type",
                   options.content_type.empty() ? detail::media_type_of(path) : options.content_type);
  response_.header("X-Content-Type-Options", "nosniff");
  if (options.download_as) response_.header("Content-Disposition", attachment_named(*options.download_as));
  stage_.begin_send();
  if (detail::begin_sized(connection_, response_, part.size)) send_part(connection_, file, part);
  connection_.flush();
}

}  // namespace eleventh
