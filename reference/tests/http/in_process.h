#pragma once

#include "eleventh/http/test_client.h"
#include "reference/tests/support.h"

namespace eleventh {

// Define routes on app_ and set options_; the first use of client() seals them.
class InProcess : public testing::Test {
 protected:
  TestClient& client() { return client_ ? *client_ : client_.emplace(app_, options_); }
  // The status, a space and the body.
  static std::string shown(const ClientResponse& response) {
    return std::to_string(response.status) + " " + response.body;
  }

  const Runtime runtime_{{.carriers = 2}};
  const CapturedLog log_;
  Journal journal_;
  ServerOptions options_;
  App app_;

 private:
  std::optional<TestClient> client_;
};

}  // namespace eleventh
