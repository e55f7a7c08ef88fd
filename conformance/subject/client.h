#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "conformance/subject/socket.h"

namespace eleventh::conformance {

// As much of a final response as has arrived.
struct Response {
  // Zero until the head is whole.
  int status = 0;
  // Names are in upper case; the values of a repeated name are joined by commas.
  std::map<std::string, std::string> headers;
  std::string body;
  bool complete = false;
  // Why the bytes are not one well-framed response, if they are not.
  std::string fault;

  std::string describe() const;
};

// An HTTP/1.1 client that hides nothing: it reads only when asked, and keeps surplus bytes.
class Client {
 public:
  Client(const Address& address, Duration limit);
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  // Starts a request without a body. Each line of `headers` ends in CRLF.
  void send(std::string_view method, std::string_view path, std::string_view headers);

  // For pipelining: writes a request while an earlier one is open, and later turns to its response.
  void write(std::string_view method, std::string_view path, std::string_view headers);
  void expect_response_to(std::string_view method);

  // Reads until `enough` holds, and returns whether it does. Gives up when the connection ends,
  // or nothing has come for `patience`.
  bool read_until(const std::function<bool(const Response&)>& enough, Duration patience);
  // Reads to the end of the connection, or until nothing has come for `patience`.
  void read_rest(Duration patience);

  const Response& response() const { return response_; }
  // What has come after the end of the response.
  std::string_view surplus() const { return response_.complete ? unparsed_ : std::string_view(); }
  bool reusable() const;
  Socket& socket() { return socket_; }

 private:
  class Parser;
  void parse();

  Socket socket_;
  std::string host_;
  std::unique_ptr<Parser> parser_;
  bool head_request_ = false;
  std::string unparsed_;
  Response response_;
};

}  // namespace eleventh::conformance
