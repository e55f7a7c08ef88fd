#pragma once

#include <boost/intrusive/list.hpp>

#include "http/connection.h"

namespace eleventh::detail {

class ServerCore;

// Serves the requests of one connection, in order, on the virtual thread that made it. That thread is renewed
// after each request, which so gets an id and thread-locals of its own without the cost of a new stack.
class Session : public boost::intrusive::list_base_hook<> {
 public:
  Session(ServerCore& server, int descriptor);
  ~Session();
  void serve() noexcept;

  // These are for the server, which holds its lock on the sessions.
  bool busy() const { return busy_; }
  // Makes it look at the server's status.
  void wake();
  void cut_off();

 private:
  enum class Next { serve, refuse, close };

  Next await_request(bool first);
  Next await_straggler();
  bool read_request(Next next);
  void begin_request();
  void run_request();
  void run_on_platform_thread();

  ServerCore& server_;
  Connection connection_;
  Thread& thread_;
  Thread* platform_thread_ = nullptr;  // Guarded by the server's lock on the sessions.
  std::atomic<bool> busy_ = false;
};

}  // namespace eleventh::detail
