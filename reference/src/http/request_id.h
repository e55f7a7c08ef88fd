#pragma once

#include <cstdint>

#include "eleventh/http/request.h"
#include "threads/log_tag.h"

namespace eleventh::detail {

// The id of a connection's current request. It becomes text only when it is asked for.
class RequestId final : public LogTag {
 public:
  explicit RequestId(const Request& request) : request_(request) {}

  [[nodiscard]] Binding begin_request();
  std::string text() const override;

 private:
  const Request& request_;
  uint64_t number_ = 0;
};

}  // namespace eleventh::detail
