#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "conformance/base/time.h"
#include "conformance/subject/socket.h"

namespace eleventh::conformance {

// The connection that carries control messages to an adapter.
class Control {
 public:
  explicit Control(const Address& address);
  ~Control();
  Control(const Control&) = delete;
  Control& operator=(const Control&) = delete;

  // Posts to `/_suite/VERB` and returns the body of the reply. Throws NoJudgement unless that is
  // a 200, whole within `limit` and no larger than kMaxMessageBytes.
  std::string call(std::string_view verb, std::string_view body, Duration limit);

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace eleventh::conformance
