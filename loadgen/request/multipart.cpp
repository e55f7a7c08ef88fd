#include "loadgen/request/multipart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"

namespace eleventh::loadgen {
namespace {

struct Part {
  std::string name;
  std::string content;
  std::optional<std::string> filename;
  std::string type;
};

// Empty unless it is one of the few that curl knows.
std::string type_by_extension(std::string_view filename) {
  constexpr auto kTypes =
      std::to_array<std::pair<std::string_view, std::string_view>>({{".gif", "image/gif"},
                                                                    {".jpg", "image/jpeg"},
                                                                    {".jpeg", "image/jpeg"},
                                                                    {".png", "image/png"},
                                                                    {".svg", "image/svg+xml"},
                                                                    {".txt", "text/plain"},
                                                                    {".htm", "text/html"},
                                                                    {".html", "text/html"},
                                                                    {".pdf", "application/pdf"},
                                                                    {".xml", "application/xml"}});
  const std::string lower = to_lower(filename);
  const auto* const known =
      std::ranges::find_if(kTypes, [&](const auto& entry) { return lower.ends_with(entry.first); });
  return known == kTypes.end() ? "" : std::string(known->second);
}

std::string take_name(std::string_view& field) {
  const auto equals = field.find('=');
  if (equals == std::string_view::npos) {
    throw UsageError("a field of curl's --form must be written as name=content");
  }
  std::string name(field.substr(0, equals));
  field.remove_prefix(equals + 1);
  return name;
}

// Up to the next semicolon, or in double quotes, where \" and \\ are escapes.
std::string take_word(std::string_view& rest) {
  rest = trim(rest);
  std::string word;
  if (rest.starts_with('"')) {
    for (std::size_t at = 1; at < rest.size(); ++at) {
      if (rest[at] == '"') {
        rest.remove_prefix(std::min(rest.find(';', at), rest.size()));
        return word;
      }
      at += rest.substr(at).starts_with("\\\"") || rest.substr(at).starts_with("\\\\") ? 1 : 0;
      word += rest[at];
    }
  }
  word = trim(rest.substr(0, rest.find(';')));
  rest.remove_prefix(std::min(rest.find(';'), rest.size()));
  return word;
}

void take_parameters(std::string_view rest, Part& part) {
  while (rest.size() > 1) {
    rest = trim(rest.substr(1));
    if (rest.starts_with("filename=")) {
      take_name(rest);
      part.filename = take_word(rest);
    } else if (rest.starts_with("type=")) {
      take_name(rest);
      part.type = take_word(rest);
    } else if (rest.starts_with("charset=") && !part.type.empty()) {
      part.type += ';' + take_word(rest);
    } else {
      throw UsageError(
          "after a semicolon, curl's --form may have only type= and filename=; put the content in double "
          "quotes");
    }
  }
}

std::string in_quotes(std::string_view text) {
  return '"' + replace_all(replace_all(replace_all(text, "\"", "%22"), "\r", "%0D"), "\n", "%0A") + '"';
}

std::string to_bytes(const Part& part) {
  return fmt::format("--{}\r\nContent-Disposition: form-data; name={}{}\r\n{}\r\n{}\r\n",
                     MultipartForm::kBoundary, in_quotes(part.name),
                     part.filename ? "; filename=" + in_quotes(*part.filename) : "",
                     part.type.empty() ? "" : "Content-Type: " + part.type + "\r\n", part.content);
}

}  // namespace

void MultipartForm::add(std::string_view field, const FileReader& read_file) {
  Part part{.name = take_name(field)};
  const bool uploads = field.starts_with('@');
  const bool from_file = uploads || field.starts_with('<');
  field.remove_prefix(from_file ? 1 : 0);
  const std::string word = take_word(field);
  part.content = from_file ? read_file(word) : word;
  if (uploads) {
    part.filename = word.substr(word.rfind('/') + 1);
  }
  take_parameters(field, part);
  if (part.type.empty() && part.filename) {
    part.type = type_by_extension(*part.filename);
  }
  if (part.type.empty() && uploads) {
    part.type = type_by_extension(word).empty() ? "application/octet-stream" : type_by_extension(word);
  }
  parts_ += to_bytes(part);
}

void MultipartForm::add_literal(std::string_view field) {
  std::string name = take_name(field);
  parts_ += to_bytes({std::move(name), std::string(field)});
}

std::string MultipartForm::body() const { return fmt::format("{}--{}--\r\n", parts_, kBoundary); }

}  // namespace eleventh::loadgen
