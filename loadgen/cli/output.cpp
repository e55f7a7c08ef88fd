#include "loadgen/cli/output.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/json/array.hpp>
#include <boost/json/serialize.hpp>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"

namespace eleventh::loadgen {
namespace {

[[noreturn]] void cannot_write(const std::string& path, int error) {
  throw UsageError(fmt::format("cannot write {}: {}", path == "-" ? "to standard output" : path,
                               std::generic_category().message(error)));
}

void write(const std::string& path, const std::string& content) {
  std::FILE* file = path == "-" ? stdout : std::fopen(path.c_str(), "w");
  if (file == nullptr) {
    cannot_write(path, errno);
  }
  const bool written = std::fwrite(content.data(), 1, content.size(), file) == content.size();
  const bool flushed = (file == stdout ? std::fflush(file) : std::fclose(file)) == 0;
  if (!(written && flushed) && errno != EPIPE) {  // A reader such as head may stop early.
    cannot_write(path, errno);
  }
}

// Boost 1.81 writes 2.5 as 2.5E0 and all on one line. Here each top-level key has a line.
void append_json(std::string& text, const boost::json::value& value, bool top) {
  const char* separator = top ? "\n  " : "";
  if (const auto* object = value.if_object()) {
    text += '{';
    for (const auto& member : *object) {
      text += std::exchange(separator, top ? ",\n  " : ", ") + boost::json::serialize(member.key()) + ": ";
      append_json(text, member.value(), false);
    }
    text += top ? "\n}\n" : "}";
  } else if (const auto* array = value.if_array()) {
    text += '[';
    for (const boost::json::value& element : *array) {
      append_json(text += std::exchange(separator, ", "), element, false);
    }
    text += ']';
  } else {
    text += value.is_double() ? fmt::format("{}", value.get_double()) : boost::json::serialize(value);
  }
}

void check_writable(const std::string& path) {
  if (path.empty() || path == "-") {
    return;
  }
  struct stat found{};
  const bool exists = stat(path.c_str(), &found) == 0;
  if (exists && S_ISDIR(found.st_mode)) {
    cannot_write(path, EISDIR);
  }
  const std::string folder = path.substr(0, path.rfind('/') + 1) + '.';
  if (access((exists ? path : folder).c_str(), W_OK) != 0) {
    cannot_write(path, errno);
  }
}

}  // namespace

void check_outputs(const Arguments& arguments) {
  if (!arguments.json_path.empty() && arguments.json_path == arguments.html_path) {
    throw UsageError("--json and --html cannot go to the same place");
  }
  check_writable(arguments.json_path);
  check_writable(arguments.html_path);
}

void publish(const Arguments& arguments, const Page& page, boost::json::object report) {
  if (arguments.json_path != "-" && arguments.html_path != "-") {
    const char* no_colour = secure_getenv("NO_COLOR");
    write("-", to_terminal(page, is_terminal(STDOUT_FILENO) && (no_colour == nullptr || *no_colour == '\0')));
  }
  if (!arguments.json_path.empty()) {
    report["headline"] = printable(page.headline);
    boost::json::array& notes = report["notes"].emplace_array();
    for (const Row& row : page.advice) {
      if (row.label == "note") {
        notes.emplace_back(row.text);
      }
    }
    std::string text;
    append_json(text, std::move(report), true);
    write(arguments.json_path, text);
  }
  if (!arguments.html_path.empty()) {
    write(arguments.html_path, to_html(page));
  }
}

}  // namespace eleventh::loadgen
