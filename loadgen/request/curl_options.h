#pragma once

#include <cstdint>
#include <string_view>

namespace eleventh::loadgen {

// What an option of curl does to the request.
enum class CurlEffect : std::uint8_t {
  // These take no value.
  kNothing,
  kInsecure,
  kGet,
  kHead,
  kCompressed,
  kGlobOff,
  kPathAsIs,
  kHttp2,
  // These take one.
  kIgnoredValue,
  kUrl,
  kMethod,
  kHeader,
  kCookie,
  kAgent,
  kReferer,
  kUser,
  kBearer,
  kCaFile,
  kData,
  kDataRaw,
  kDataBinary,
  kDataEncoded,
  kJson,
  kForm,
  kFormString,
};

// Throws UsageError for one that is not supported.
CurlEffect effect_of_curl_option(std::string_view option);

}  // namespace eleventh::loadgen
