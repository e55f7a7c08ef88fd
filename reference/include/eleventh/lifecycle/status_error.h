#pragma once

#include <stdexcept>
#include <string>

namespace eleventh {

// An exception with its own HTTP status; any other is a 500. The message goes to the error hooks, and to the
// log if the status is 500 or more, but never to the client unless a hook sends it.
class StatusError : public std::runtime_error {
 public:
  // Throws std::invalid_argument unless `status` is from 200 to 599.
  StatusError(int status, const std::string& message)
      : std::runtime_error(message), status_(checked(status)) {}

  int status() const { return status_; }

  static int checked(int status) {
    if (status < 200 || status > 599)
      throw std::invalid_argument(std::to_string(status) + " is no final status");
    return status;
  }

 private:
  int status_;
};

}  // namespace eleventh
