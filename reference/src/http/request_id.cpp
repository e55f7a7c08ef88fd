#include "http/request_id.h"

#include <fmt/core.h>

#include <random>

#include "http/text.h"

namespace eleventh::detail {
namespace {

constexpr size_t kLongestGivenId = 64;

}  // namespace

// Ids are not secret. They only have to differ, also between processes.
Binding RequestId::begin_request() {
  thread_local std::mt19937_64 numbers = [] {
    std::random_device source;
    return std::mt19937_64(std::uniform_int_distribution<uint64_t>()(source));
  }();
  number_ = numbers();
  return make_current();
}

std::string RequestId::text() const {
  const std::string_view given = request_.header("X-Request-Id").value_or("");
  if (!given.empty() && given.size() <= kLongestGivenId && is_made_of(given, "-")) return std::string(given);
  return fmt::format("{:016x}", number_);
}

}  // namespace eleventh::detail
