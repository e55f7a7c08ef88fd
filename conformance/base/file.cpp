#include "conformance/base/file.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <system_error>

#include "conformance/base/errors.h"
#include "conformance/base/text.h"

namespace eleventh::conformance {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  constexpr std::streamsize kLimit = 4 << 20;
  std::ifstream file(path, std::ios::binary);
  std::string text(kLimit + 1, '\0');
  file.read(text.data(), kLimit + 1);
  if (file.gcount() > kLimit) {
    throw UsageError(fmt::format("{} is larger than the limit of 4 MiB", path.string()));
  }
  if (!file.eof()) {
    throw UsageError(fmt::format("cannot read {}: {}", path.string(), last_error()));
  }
  text.resize(static_cast<std::size_t>(file.gcount()));
  if (text.contains('\0')) {
    throw UsageError(fmt::format("{} is not UTF-8 text; save it as UTF-8", path.string()));
  }
  return std::string(without_byte_order_mark(text));
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  std::error_code reported_by_the_write;
  std::filesystem::create_directories(path.parent_path(), reported_by_the_write);
  std::ofstream file(path, std::ios::binary);
  if (!(file << text << std::flush)) {
    throw UsageError(fmt::format("cannot write {}: {}", path.string(), last_error()));
  }
}

void write_standard_output(std::string_view text) {
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  if (!written && errno != EPIPE) {
    throw UsageError(fmt::format("cannot write to standard output: {}", last_error()));
  }
}

}  // namespace eleventh::conformance
