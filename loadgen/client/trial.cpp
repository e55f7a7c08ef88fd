#include "loadgen/client/trial.h"

#include <fmt/format.h>

namespace eleventh::loadgen {
namespace {

bool is_redirect(const Observation& failure) {
  return failure.failure == Failure::kStatus && failure.status / 100 == 3;
}

// Empty unless the status says that the request itself is wrong.
std::string_view advice_for(const Observation& failure) {
  if (failure.reason == "grpc-status UNIMPLEMENTED") {
    return "the server has no such method; write the path as /package.Service/Method";
  }
  if (failure.failure == Failure::kStatus && failure.status / 100 == 2) {
    return "the step asks for another status; from a login form, this often means a wrong password";
  }
  switch (failure.reason == "grpc-status UNAUTHENTICATED" ? 401 : failure.status) {
    case 401:
    case 403:
    case 407:
      return failure.measured ? "it needs credentials; pass them with -H, --cookie, --curl or --scenario"
                              : "the credentials were not accepted";
    case 404:
      return "it was not found; check the path";
    case 405:
      return failure.measured ? "the method is not allowed; choose one with -X" : "the method is not allowed";
    case 426:
      return "it wants an upgrade; for a WebSocket write ws:// or wss://, and for HTTP/2 add --http2";
    case 505:
      return "it wants another version of HTTP; try --http2";
    default:
      return "";
  }
}

}  // namespace

bool is_request_wrong(const Observation& failure) {
  const bool answered = failure.failure == Failure::kStatus || failure.failure == Failure::kRefused;
  return !failure.measured || !answered || is_redirect(failure) || !advice_for(failure).empty();
}

std::string describe_failure(const Observation& failure) {
  std::string text =
      failure.measured ? failure.reason : fmt::format("step {}: {}", failure.step + 1, failure.reason);
  if (is_redirect(failure) && !failure.reply.empty()) {
    return fmt::format("{}: it redirects to {}; aim at that address, or log in with --scenario", text,
                       failure.reply);
  }
  if (const std::string_view advice = advice_for(failure); !advice.empty()) {
    text += fmt::format(": {}", advice);
  }
  return failure.reply.empty() ? text : fmt::format("{} (the reply: {})", text, failure.reply);
}

}  // namespace eleventh::loadgen
