// RFC 7578, on the framing of RFC 2046, 5.1.1.

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cstring>

#include "eleventh/http/upload.h"
#include "http/media_type.h"
#include "http/text.h"

namespace eleventh {
namespace {

constexpr size_t kLongestBoundary = 70;
constexpr size_t kLargestPartHead = 16UL << 10;

// Browsers write a quote in a name so.
std::string unescaped(std::string name) {
  boost::algorithm::replace_all(name, "%22", "\"");
  return detail::as_utf8(std::move(name));
}

// Browsers send a backslash as it is. Other clients put one before a quote or a backslash.
std::string with_lone_backslashes_escaped(std::string_view header) {
  std::string escaped;
  for (size_t i = 0; i < header.size(); ++i) {
    escaped += header[i];
    if (header[i] != '\\') continue;
    const bool is_escape = i + 1 < header.size() && (header[i + 1] == '"' || header[i + 1] == '\\');
    escaped += is_escape ? header[++i] : '\\';
  }
  return escaped;
}

std::string without_folder(std::string path) {
  std::erase_if(path, [](unsigned char byte) { return byte < ' '; });
  path.erase(0, path.find_last_of("/\\") + 1);
  return path == "." || path == ".." ? "" : path;
}

}  // namespace

Multipart::Multipart(const Exchange& exchange) : request_(exchange.request()) {
  if (!detail::has_media_type(request_, "multipart/form-data"))
    throw InputError(415, "the body must have Content-Type: multipart/form-data");
  const std::string boundary =
      detail::header_parameter(request_.header("Content-Type").value_or(""), "boundary").value_or("");
  if (boundary.empty() || boundary.size() > kLongestBoundary)
    throw InputError("the Content-Type needs a boundary of 1 to 70 characters");
  delimiter_ = "\r\n--" + boundary;
  request_.rewind();
}

std::optional<Upload> Multipart::next() {
  while (!read_content().empty()) {
  }
  while (!ended_ && pending_.size() < 2) fill();
  ended_ = ended_ || pending_.starts_with("--");
  if (ended_) return std::nullopt;
  if (++parts_ > Fields::kMost)
    throw InputError("there are more than " + std::to_string(Fields::kMost) + " parts");
  Upload part = read_head();
  in_content_ = true;
  part.source_ = [this, own = parts_] { return own == parts_ ? read_content() : std::string_view(); };
  return part;
}

Upload Multipart::read_head() {
  size_t room = kLargestPartHead;
  if (take_line(room).find_first_not_of(" \t") != std::string::npos)
    throw InputError("the multipart body holds its boundary inside a part");
  Upload part;
  part.content_type_ = "text/plain";
  std::optional<std::string> name;
  for (std::string line = take_line(room); !line.empty(); line = take_line(room)) {
    std::string_view value = line;
    const std::string_view header = detail::take_until(value, ':');
    if (detail::equal_ignoring_case(header, "Content-Type")) {
      part.content_type_ = boost::algorithm::trim_copy(std::string(value));
    } else if (detail::equal_ignoring_case(header, "Content-Disposition")) {
      const std::string disposition = with_lone_backslashes_escaped(value);
      name = detail::header_parameter(disposition, "name");
      // A file input that was left empty is sent with an empty name.
      const std::string filename = detail::header_parameter(disposition, "filename").value_or("");
      if (!filename.empty()) part.filename_ = without_folder(unescaped(filename));
    }
  }
  if (!name) throw InputError("part " + std::to_string(parts_) + " of the multipart body has no name");
  part.name_ = unescaped(*name);
  return part;
}

std::string Multipart::take_line(size_t& room) {
  size_t end = 0;
  while ((end = pending_.substr(0, room).find("\r\n")) == std::string_view::npos) {
    if (pending_.size() >= room) throw InputError("the headers of a multipart body's part are too large");
    fill();
  }
  std::string line(pending_.substr(0, end));
  pending_.remove_prefix(end + 2);
  room -= end + 2;
  return line;
}

std::string_view Multipart::read_content() {
  while (in_content_) {
    if (const void* found = memmem(pending_.data(), pending_.size(), delimiter_.data(), delimiter_.size())) {
      const std::string_view last = pending_.substr(0, static_cast<const char*>(found) - pending_.begin());
      pending_.remove_prefix(last.size() + delimiter_.size());
      in_content_ = false;
      return last;
    }
    // The end of what has come may be the start of a delimiter.
    if (pending_.size() >= delimiter_.size()) {
      const std::string_view piece = pending_.substr(0, pending_.size() - delimiter_.size() + 1);
      pending_.remove_prefix(piece.size());
      return piece;
    }
    fill();
  }
  return {};
}

void Multipart::fill() {
  const std::string_view more = request_.read_some();
  if (more.empty()) throw InputError("the multipart body ends before its last boundary");
  buffer_.erase(0, buffer_.size() - pending_.size());
  buffer_.append(more);
  pending_ = buffer_;
}

}  // namespace eleventh
