#pragma once

#include <string>
#include <string_view>

#include "loadgen/request/curl.h"

namespace eleventh::loadgen {

// A multipart/form-data body, from the values of curl's --form and --form-string.
class MultipartForm {
 public:
  static constexpr std::string_view kBoundary = "------------------------e1e7e2f4b0a9d3c5";

  // Both throw UsageError.
  void add(std::string_view field, const FileReader& read_file);
  void add_literal(std::string_view field);

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  [[nodiscard]] std::string body() const;

 private:
  std::string parts_;
};

}  // namespace eleventh::loadgen
