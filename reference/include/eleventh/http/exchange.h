// One request and its response: what every hook, route and executor is given.
//
//   app.get("/hello/{name}", [](Exchange& x) { x.send("Hello, " + x.request().variable("name")); });
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <stdexcept>

#include "eleventh/http/event_stream.h"
#include "eleventh/http/request.h"
#include "eleventh/http/response.h"
#include "eleventh/http/stage.h"
#include "eleventh/lifecycle/context.h"
#include "eleventh/lifecycle/executor.h"

namespace eleventh {
class Exchange;
namespace detail {
class Connection;
void claim_json_memory(const Exchange& exchange, size_t bytes);
}  // namespace detail
class WebSocket;
struct WebSocketOptions;

using Executor = BasicExecutor<Exchange>;
using Handler = std::function<void(Exchange&)>;

// The client left, or stopped reading for longer than the write timeout.
class ClientGone : public std::runtime_error {
 public:
  ClientGone() : std::runtime_error("the client has gone") {}
};

struct FileOptions {
  std::string content_type;  // Empty: by the path's extension.
  // If set, browsers save the file under this name and do not show it. Set it for files that users upload.
  std::optional<std::string> download_as;
};

// A body of unknown length.
class BodyWriter {
 public:
  // Small pieces are gathered until the thread parks. Parks while the client is slow; throws ClientGone.
  void write(std::string_view bytes);

 private:
  friend class Exchange;
  explicit BodyWriter(detail::Connection& connection) : connection_(connection) {}
  detail::Connection& connection_;
};

// Belongs to the request's thread.
class Exchange : public Context {
 public:
  // The server makes these.
  explicit Exchange(detail::Connection& connection);
  ~Exchange();

  // Throws std::logic_error outside a request.
  static Exchange& current();

  const Request& request() const { return request_; }
  Response& response() { return response_; }
  // When the request's first byte arrived.
  Deadline started_at() const;
  std::string client_address() const;
  // What marks its entries in the log: the request's X-Request-Id if that is up to 64 letters, digits and
  // dashes, or else one that is made up.
  std::string request_id() const;
  // True from the start of a graceful stop, while requests are still served: for a health check.
  bool server_stopping() const;

  // Each of these sends the response, after which no later before hook, route or executor runs.
  // They park while the client is slow, and throw ClientGone, or AlreadySent on a second send.
  void send();
  void send(std::string_view body);
  void send(int status, std::string_view body = {});
  void redirect(std::string_view location, int status = 303);
  // Answers HEAD, a byte range and conditional requests too. Throws a 404 if there is no such regular file.
  void send_file(const std::filesystem::path& path, const FileOptions& options = {});
  // These that follow read the request's body first.
  // If `write` throws, the connection is cut, so that the client can tell that the body is incomplete.
  void stream(const std::function<void(BodyWriter&)>& write);
  // Without options, the server's apply.
  void events(const std::function<void(EventStream&)>& produce);
  void events(const EventStreamOptions& options, const std::function<void(EventStream&)>& produce);
  // See websocket.h.
  void websocket(const std::function<void(WebSocket&)>& converse);
  void websocket(const WebSocketOptions& options, const std::function<void(WebSocket&)>& converse);

  bool sent() const { return stage_.sent(); }

  // Joins the tail of the queue. One that is added after the queue has ended never runs.
  void add_executor(std::unique_ptr<Executor> executor) { executors_.add(std::move(executor)); }
  template <class T, class... Arguments>
  void add_executor(Arguments&&... arguments) {
    add_executor(std::make_unique<T>(std::forward<Arguments>(arguments)...));
  }

 private:
  friend class detail::Dispatcher;
  friend void detail::claim_json_memory(const Exchange& exchange, size_t bytes);
  void begin_long_send();

  detail::Connection& connection_;
  Request& request_;
  detail::Binding binding_;
  Response response_;
  Stage stage_;
  ExecutorQueue<Exchange> executors_;
};

}  // namespace eleventh
