#include "eleventh/http/response.h"

#include "http/text.h"

namespace eleventh {

Response& Response::header(std::string_view name, std::string_view value) {
  add_header(name, value);
  const auto newest = headers_.end() - 1;
  const auto same_name = [&](const auto& header) {
    return detail::equal_ignoring_case(header.first, newest->first);
  };
  headers_.erase(std::remove_if(headers_.begin(), newest, same_name), newest);
  return *this;
}

Response& Response::add_header(std::string_view name, std::string_view value) {
  detail::check_header(name, value);
  headers_.emplace_back(name, value);
  return *this;
}

Response& Response::remove_header(std::string_view name) {
  std::erase_if(headers_,
                [&](const auto& header) { return detail::equal_ignoring_case(header.first, name); });
  return *this;
}

void Response::discard_content() {
  body_.reset();
  for (const char* name :
       {"Content-Type", "Content-Encoding", "Content-Language", "Content-Disposition", "Content-Range",
        "Accept-Ranges", "Location", "ETag", "Last-Modified", "Cache-Control", "Expires"}) {
    remove_header(name);
  }
}

}  // namespace eleventh
