#include "eleventh/http/client.h"

#include <httplib.h>

#include <thread>

#include "eleventh/threads/task_group.h"
#include "eleventh/threads/tcp_socket.h"
#include "reference/tests/http/wire.h"
#include "support/process.h"
#include "support/scratch_folder.h"

namespace eleventh {
namespace {

// Serves on a thread of its own while it exists.
struct Foreign {
  explicit Foreign(httplib::Server& idle)
      : server(idle),
        port(server.bind_to_any_port("127.0.0.1")),
        thread([this] { server.listen_after_bind(); }) {
    eventually([this] { return server.is_running(); });
  }
  ~Foreign() { server.stop(); }

  httplib::Server& server;
  const int port;
  std::jthread thread;
};

using Clients = Served;

TEST_F(Clients, FanOutParksAndATimeoutCancelsIt) {
  std::atomic<int> arrived = 0;
  app_.get("/together", [&](Exchange& x) {
    if (++arrived == 50) gate_.set();
    gate_.wait();
    x.stream([&](BodyWriter& out) { out.write(*x.request().query("n")); });
  });
  app_.get("/never", [](Exchange& x) { x.events([](EventStream& stream) { stream.wait(); }); });
  const std::string url = "http://localhost:" + std::to_string(port());
  const std::string together = url + "/together?n=";
  HttpClient client;
  TaskGroup group;
  for (int i = 0; i < 50; ++i) {
    group.spawn([&, n = std::to_string(i)] { EXPECT_EQ(client.get(together + n).body, n); });
  }
  group.join();
  EXPECT_EQ(arrived, 50);

  TaskGroup bounded({.timeout = 20ms});
  auto& endless = bounded.spawn([&] { return client.get(url + "/never"); });
  bounded.join();
  EXPECT_THROW(endless.get(), Cancelled);
  EXPECT_THROW(HttpClient({.timeout = 20ms}).get(url + "/never"), TimedOut);
}

TEST_F(Clients, KeepConnectionsAliveAndSurviveAServerThatClosesThem) {
  httplib::Server server;
  server.set_keep_alive_max_count(2);
  server.Post("/", [](const httplib::Request& request, httplib::Response& response) {
    response.set_header("X-Port", std::to_string(request.remote_port));
    response.set_content(request.body, "text/plain");
  });
  const Foreign foreign(server);
  HttpClient client({.max_body = 1 << 20});
  ClientRequest request{
      "POST", "http://127.0.0.1:" + std::to_string(foreign.port), {}, std::string(1 << 20, 'x')};
  const ClientResponse first = client.send(request);
  EXPECT_TRUE(first.body == request.body);
  EXPECT_EQ(client.send(request).header("x-port"), first.header("x-port"));
  EXPECT_NE(client.send(request).header("x-port"), first.header("x-port"));
  request.body += '!';
  EXPECT_THAT([&] { client.send(request); }, ThrowsMessage<std::runtime_error>(HasSubstr("limit")));
}

TEST_F(Clients, VerifyTheCertificateAndItsName) {
  const support::ScratchFolder folder;
  const std::string certificate = folder.path() / "cert.pem";
  const std::string key = folder.path() / "key.pem";
  ASSERT_EQ(support::run({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                          "-nodes", "-subj", "/CN=localhost", "-keyout", key, "-out", certificate})
                .status,
            0);
  httplib::SSLServer server(certificate.c_str(), key.c_str());
  server.Put("/", [](const httplib::Request& request, httplib::Response& response) {
    response.body = request.body;
  });
  const Foreign foreign(server);
  const std::string body(100'000, 's');
  const auto put = [&](const std::string& host, const std::string& ca_file) {
    return HttpClient({.ca_file = ca_file})
        .send({"PUT", "https://" + host + ":" + std::to_string(foreign.port), {}, body})
        .body;
  };
  on_virtual_thread([&] { EXPECT_TRUE(put("localhost", certificate) == body); });
  EXPECT_THAT([&] { put("localhost", ""); }, ThrowsMessage<std::runtime_error>(HasSubstr("self")));
  EXPECT_THAT([&] { put("127.0.0.1", certificate); },
              ThrowsMessage<std::runtime_error>(HasSubstr("mismatch")));
}

TEST_F(Clients, RefuseARequestThatCouldForgeAnother) {
  HttpClient client;
  const std::string url = "http://127.0.0.1:" + std::to_string(port());
  EXPECT_THROW(client.get(url + "/a\r\nb"), std::invalid_argument);
  for (const char* bad :
       {"http://127.0.0.1:99999/", "http://[::1]x/", "http://a:b@127.0.0.1/", "127.0.0.1", "http:///"}) {
    EXPECT_THROW(client.get(bad), std::invalid_argument) << bad;
  }
  EXPECT_THROW(client.send({"GET /", url}), std::invalid_argument);
  EXPECT_THROW(client.send({"GET", url, {{"A", "b\r\nC: d"}}}), std::invalid_argument);
}

TEST_F(Clients, ASocketTimesOutAndNamesARefusal) {
  std::array<char, 1> byte{};
  const uint16_t closed_later = port();
  EXPECT_THROW(TcpSocket::connect("127.0.0.1", closed_later, kPatience).read(byte, 1ms), TimedOut);
  server_.reset();
  EXPECT_THAT([&] { TcpSocket::connect("127.0.0.1", closed_later, kPatience); },
              ThrowsMessage<std::system_error>(HasSubstr("refused")));
}

}  // namespace
}  // namespace eleventh
