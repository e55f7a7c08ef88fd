// Runs an app's requests inside the process, through the same code as a Server, with no port.
//
//   TestClient client(app);
//   client.post_form("/login", {{"name", "ada"}});
//   EXPECT_EQ(client.get("/me").body, "ada");
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "eleventh/http/client.h"
#include "eleventh/http/server.h"
#include "eleventh/threads/event.h"

namespace eleventh {
namespace detail {
class ClientLink;
}

struct ReceivedEvent {
  std::string data;
  std::string type;
  std::string id;
};

// An event stream's client, who leaves when this is destroyed. It must not outlive its TestClient.
class TestStream {
 public:
  TestStream(TestStream&&) noexcept;
  TestStream& operator=(TestStream&&) = delete;
  ~TestStream();

  // Its status and headers. For a response that is no event stream, its body too.
  const ClientResponse& response() const { return response_; }
  // Parks. Nothing once the stream has ended; throws TimedOut.
  std::optional<ReceivedEvent> next(Duration timeout = std::chrono::seconds(30));

 private:
  friend class TestClient;
  TestStream(std::unique_ptr<detail::ClientLink> link, std::shared_ptr<Event> ended);

  std::unique_ptr<detail::ClientLink> link_;
  std::shared_ptr<Event> ended_;
  ClientResponse response_;
  std::string unread_;
};

// One user, who keeps cookies and follows no redirects. For one thread at a time.
class TestClient {
 public:
  // The app must outlive it. Of the options, the host, the port and the Shutdown are not used.
  explicit TestClient(const App& app, ServerOptions options = {});
  ~TestClient();

  // A request's url is a path, with any query. These park until its after hooks and close tasks have run
  // too. They throw TimedOut after 30 s, and std::system_error if the response is cut off.
  ClientResponse send(ClientRequest request);
  ClientResponse get(std::string path);
  ClientResponse post_json(std::string path, std::string json);
  ClientResponse post_form(std::string path, const std::vector<std::pair<std::string, std::string>>& fields);
  // Parks until the response begins.
  TestStream events(std::string path);

  std::map<std::string, std::string> cookies;                // Sent with every request, whatever their path.
  std::vector<std::pair<std::string, std::string>> headers;  // So are these.

 private:
  TestStream begin(ClientRequest request, Deadline deadline);
  void keep_cookies(const ClientResponse& response);

  Shutdown shutdown_;
  std::unique_ptr<detail::ServerCore> server_;
};

}  // namespace eleventh
