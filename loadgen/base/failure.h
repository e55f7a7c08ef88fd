#pragma once

#include <cstdint>

namespace eleventh::loadgen {

// Why a user's scenario stopped short.
enum class Failure : std::uint8_t {
  kNone,
  kConnect,     // No connection could be made.
  kBroken,      // The connection or HTTP/2 stream was closed or reset before the reply had ended.
  kProtocol,    // TLS failed, or the reply is not the protocol that was asked for.
  kStatus,      // An HTTP status that is no success.
  kRefused,     // A success status and then a refusal: an error event, a close frame, a grpc-status.
  kUnexpected,  // The reply ended without what the step expects or captures.
};

}  // namespace eleventh::loadgen
