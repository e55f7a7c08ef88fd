#pragma once

#include <cstdint>
#include <string>

#include "threads/descriptor.h"

namespace eleventh::detail {

// A listening TCP socket, for one thread.
class Listener {
 public:
  // Throws std::system_error.
  Listener(const std::string& host, uint16_t port);

  uint16_t port() const;
  // Parks until there is a connection, which is non-blocking. While the process is out of descriptors,
  // clients wait in the backlog. A cancellation point.
  int accept();
  // -1 if none can be had now.
  int try_accept();

 private:
  Descriptor descriptor_;
  Deadline next_warning_;
};

}  // namespace eleventh::detail
