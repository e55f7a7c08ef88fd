// Forms, and uploads that take constant memory. Route::max_body() sets their limit.
//
//   Multipart parts(x);
//   while (std::optional<Upload> part = parts.next()) {
//     if (part->name() == "photo") part->save(folder / to_string(Uuid::random()));
//   }
//
// Whatever reads parks, is a cancellation point, and throws as Request::body() does.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "eleventh/http/exchange.h"

namespace eleventh {

// The fields of a body that is URL-encoded or multipart, without its files; anything else is a 415. Any page
// can post a form, so rely on cookies' SameSite, or on a token among the fields.
Fields read_form(const Exchange& exchange);

// Bytes that are read once, as they arrive: a request's whole body, or a part of it.
class Upload {
 public:
  explicit Upload(const Exchange& exchange);

  // These three are the client's claims. A filename has no folder in it, and only a file's part has one.
  const std::string& name() const { return name_; }
  const std::optional<std::string>& filename() const { return filename_; }
  const std::string& content_type() const { return content_type_; }

  // The next piece, valid until the next call; empty at the end.
  std::string_view read_some() { return source_(); }
  // The rest, as a field's text. Throws a 413 past `limit`, and a 400 unless it is UTF-8.
  std::string text(size_t limit = 64UL << 10);
  // Writes the rest to a file, and returns its size. The file appears whole or not at all, and replaces any
  // other. Throws std::system_error.
  size_t save(const std::filesystem::path& path);

 private:
  friend class Multipart;
  Upload() = default;

  std::string name_;
  std::optional<std::string> filename_;
  std::string content_type_;
  std::function<std::string_view()> source_;
};

// The parts of a multipart/form-data body, in the order in which they were sent.
class Multipart {
 public:
  // Throws a 415 for a body of another type.
  explicit Multipart(const Exchange& exchange);
  Multipart(const Multipart&) = delete;
  Multipart& operator=(const Multipart&) = delete;

  // Skips what is left of the last part, which then reads as empty. Nothing after the last. Throws a 400 for
  // a malformed body, or one of more than Fields::kMost parts.
  std::optional<Upload> next();

 private:
  std::string_view read_content();
  std::string take_line(size_t& room);
  Upload read_head();
  void fill();

  const Request& request_;
  std::string delimiter_;
  std::string buffer_ = "\r\n";  // So that the first delimiter looks like the others.
  std::string_view pending_ = buffer_;
  size_t parts_ = 0;
  bool in_content_ = true;
  bool ended_ = false;
};

}  // namespace eleventh
