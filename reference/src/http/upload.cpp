#include "eleventh/http/upload.h"

#include <fstream>
#include <system_error>

#include "eleventh/threads/offload.h"
#include "http/media_type.h"

namespace eleventh {
namespace {

// Each write is a trip to an offload thread.
constexpr size_t kWriteSize = 256UL << 10;

// A file that takes its name only once it is whole.
class PartialFile {
 public:
  explicit PartialFile(const std::filesystem::path& path)
      : path_(path), partial_(path.parent_path() / (".partial-" + to_string(Uuid::random()))) {}
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile() {
    if (!exists_) return;
    std::error_code ignored;
    offload([&] { std::filesystem::remove(partial_, ignored); });
  }

  // These block.
  void append(std::string_view bytes) {
    if (!std::exchange(exists_, true)) file_.open(partial_, std::ios::binary);
    file_ << bytes;
    check();
  }
  void finish() {
    file_.close();
    check();
    std::filesystem::rename(partial_, path_);
    exists_ = false;
  }

 private:
  void check() const {
    if (!file_) throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
  }

  const std::filesystem::path path_;
  const std::filesystem::path partial_;
  std::ofstream file_;
  bool exists_ = false;
};

}  // namespace

Fields read_form(const Exchange& exchange) {
  const Request& request = exchange.request();
  if (detail::has_media_type(request, "application/x-www-form-urlencoded")) return Fields(request.body());
  if (!detail::has_media_type(request, "multipart/form-data"))
    throw InputError(415, "the body must be a form, URL-encoded or multipart");
  request.body();  // Whole, so that it counts against the server's memory for bodies.
  Fields fields;
  Multipart parts(exchange);
  while (std::optional<Upload> part = parts.next()) {
    if (!part->filename()) fields.add(part->name(), part->text(SIZE_MAX));
  }
  return fields;
}

Upload::Upload(const Exchange& exchange)
    : name_("body"),
      content_type_(exchange.request().header("Content-Type").value_or("application/octet-stream")),
      source_([&request = exchange.request()] { return request.read_some(); }) {
  exchange.request().rewind();
}

std::string Upload::text(size_t limit) {
  std::string text;
  for (std::string_view piece = read_some(); !piece.empty(); piece = read_some()) {
    if (piece.size() > limit - text.size())
      throw InputError(413, "'" + name_ + "' is longer than " + std::to_string(limit) + " bytes");
    text += piece;
  }
  detail::check_text(name_, text);
  return text;
}

size_t Upload::save(const std::filesystem::path& path) {
  PartialFile file(path);
  size_t size = 0;
  std::string gathered;
  for (std::string_view piece = read_some(); !piece.empty(); piece = read_some()) {
    size += piece.size();
    gathered += piece;
    if (gathered.size() + piece.size() <= kWriteSize) continue;
    offload([&] { file.append(gathered); });
    gathered.clear();
  }
  offload([&] {
    file.append(gathered);
    file.finish();
  });
  return size;
}

}  // namespace eleventh
