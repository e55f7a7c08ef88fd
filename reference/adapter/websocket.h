#pragma once

#include "reference/adapter/script.h"

namespace eleventh::adapter {

// How an app's sockets handle a message.
struct SocketPlan {
  explicit SocketPlan(Script& /*script*/) {}

  std::function<void(const Frame& frame, const json::object& step)> handle = &Frame::run;
};

}  // namespace eleventh::adapter
