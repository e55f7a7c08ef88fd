#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "eleventh/http/request.h"

namespace eleventh::detail {

// The Content-Type without its parameters.
std::string_view media_type(const Request& request);
bool has_media_type(const Request& request, std::string_view type);

// From a header's value such as `form-data; name="title"`.
std::optional<std::string> header_parameter(std::string_view value, std::string_view name);

// By the extension.
std::string_view media_type_of(const std::filesystem::path& file);

}  // namespace eleventh::detail
