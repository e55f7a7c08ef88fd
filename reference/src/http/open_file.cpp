#include "http/open_file.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <system_error>

#include "eleventh/lifecycle/status_error.h"
#include "eleventh/threads/offload.h"

namespace eleventh::detail {

OpenFile::OpenFile(const std::filesystem::path& path) {
  const int error = offload([&] {
    if (path.native().contains('\0')) return ENOENT;
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor_ < 0) return errno;
    if (fstat(descriptor_, &status_) == 0 && S_ISREG(status_.st_mode)) return 0;
    close(descriptor_);
    return ENOENT;
  });
  if (error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG) throw StatusError(404, "no such file");
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot open " + path.string());
}

OpenFile::~OpenFile() { close(descriptor_); }

// What is in the page cache needs no offload thread.
size_t OpenFile::read(std::span<char> buffer, uint64_t offset) const {
  const iovec destination{buffer.data(), buffer.size()};
  const auto at = static_cast<off_t>(offset);
  if (const ssize_t size = preadv2(descriptor_, &destination, 1, at, RWF_NOWAIT); size > 0) return size;
  return offload([&] {
    const ssize_t size = preadv(descriptor_, &destination, 1, at);
    if (size < 0) throw std::system_error(errno, std::generic_category(), "cannot read a file");
    if (size == 0) throw std::system_error(EIO, std::generic_category(), "a file shrank while it was sent");
    return static_cast<size_t>(size);
  });
}

}  // namespace eleventh::detail
