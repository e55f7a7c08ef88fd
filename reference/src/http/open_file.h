#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <span>

namespace eleventh::detail {

// A regular file, read without holding a carrier up. Its calls park, and throw std::system_error.
class OpenFile {
 public:
  // Throws a 404 if there is no such regular file.
  explicit OpenFile(const std::filesystem::path& path);
  ~OpenFile();
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  uint64_t size() const { return status_.st_size; }
  const timespec& modified() const { return status_.st_mtim; }
  // At least one byte.
  size_t read(std::span<char> buffer, uint64_t offset) const;

 private:
  int descriptor_ = -1;
  struct stat status_{};
};

}  // namespace eleventh::detail
