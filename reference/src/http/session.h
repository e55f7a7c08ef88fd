#pragma once

#include <boost/intrusive/list.hpp>

#include "http/connection.h"

namespace eleventh::detail {

class ServerCore;

// Serves the requests of one connection, in order, on the virtual thread that made it. That thread is renewed
// after each request, which so gets an id and thread-locals of its own without the cost of a new stack.
class Session : public boost::intrusive::list_base_hook<> {
 public:
  // `taken_over`: the connection comes from a session that was stranded.
  Session(ServerCore& server, int descriptor, bool taken_over);
  ~Session();
  void serve() noexcept;

  // These are for the server, which holds its lock on the sessions.
  bool busy() const { return busy_; }
  // Makes it look at the server's status.
  void wake();
  void cut_off();
  // Whether it waits for a request on a carrier that is stalled.
  bool is_stranded() const;
  int descriptor();
  // Unless a request has begun, it ends without touching the connection again.
  bool give_up_connection();

 private:
  enum class Next { serve, refuse, close };
  enum class State : uint8_t { working, idle, given_up };

  Next await_request(bool first);
  Next await_straggler();
  bool read_request(Next next);
  void begin_request();
  void run_request();
  void run_on_platform_thread();
  void log_access(std::string_view request, int status) const;

  ServerCore& server_;
  Connection connection_;
  Thread& thread_;
  Thread* platform_thread_ = nullptr;  // Guarded by the server's lock on the sessions.
  std::string client_address_;         // Only for the access log.
  const bool taken_over_;
  std::atomic<State> state_ = State::working;
  std::atomic<bool> busy_ = false;
};

}  // namespace eleventh::detail
