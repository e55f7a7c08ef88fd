// The service as a process: under load when it is told to stop, and when it runs out of descriptors.

#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <list>
#include <thread>

#include "reference/tests/http/wire.h"
#include "support/process.h"

namespace eleventh {
namespace {

class Serve : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(service_.stop(60s), 0) << service_.error_output(); }

  support::Process service_{{REFERENCE_PROGRAM, "serve", "--port", "0", "--pool-size", "3"}};
  uint16_t port_ = announced_port(service_);
};

TEST_F(Serve, SigtermUnderLoadCutsOffNoRequestAndEndsStreamsCleanly) {
  Wire stream(port_);
  ASSERT_EQ(stream.request("GET /events").read_head().status, 200);
  std::atomic<int> served = 0;
  std::vector<std::jthread> clients(8);
  for (std::jthread& client : clients) {
    client = std::jthread([&] {
      Wire wire(port_);
      // The next request is always there already, so the server can end only by saying so in a response.
      wire.request("GET /work?ms=2");
      for (bool last = false; !last; ++served) {
        const Reply reply = wire.request("GET /work?ms=2").reply();
        ASSERT_EQ(reply.body, "worked");
        last = reply.head.contains("Connection: close");
      }
    });
  }
  ASSERT_TRUE(eventually([&] { return served > 100; }));
  service_.signal(SIGTERM);
  clients.clear();
  EXPECT_THAT(stream.read_to_end(), testing::EndsWith("\r\n0\r\n\r\n"));
  service_.wait(60s);
}

// The signal is sent directly: it is what the next log line would raise once a reader such as head has left.
TEST_F(Serve, OutlivesTheReaderOfItsOutput) {
  service_.signal(SIGPIPE);
  EXPECT_EQ(Wire(port_).request("GET /plaintext").reply().status, 200);
}

TEST_F(Serve, OutOfDescriptorsClientsWaitAndThenAllAreServed) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "UBSan needs a pipe to check a type, and takes the lack of one for a bad pointer";
#endif
  const rlimit few{64, 64};
  ASSERT_EQ(prlimit(service_.pid(), RLIMIT_NOFILE, &few, nullptr), 0);
  std::list<Wire> clients;
  for (int i = 0; i < 200; ++i) clients.emplace_back(port_).request("GET /plaintext");
  ASSERT_TRUE(service_.wait_for_error_output("new connections must wait", 60s));
  for (; !clients.empty(); clients.pop_front()) EXPECT_EQ(clients.front().reply().status, 200);
  for (int i = 0; i < 3; ++i)
    EXPECT_EQ(clients.emplace_back(port_).request("GET /events").read_head().status, 200);
}

TEST_F(Serve, OversizedRequestsAreRefusedUnderACapOnMemory) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer's shadow memory would count against the cap";
#endif
  // The limit on data counts address space, of which stacks and heaps reserve about 100 MB.
  const rlimit cap{256UL << 20, 256UL << 20};
  ASSERT_EQ(prlimit(service_.pid(), RLIMIT_DATA, &cap, nullptr), 0);
  const std::string megabyte(1 << 20, 'a');
  const std::string post = "POST /plaintext HTTP/1.1\r\nHost: a\r\n";
  for (const auto& [start, status] : {std::pair(post + "Content-Length: 1000000000\r\n\r\n", 413),
                                      {post + "Transfer-Encoding: chunked\r\n\r\n40000000\r\n", 413},
                                      {post + "X: ", 431},
                                      {"GET /", 414}}) {
    Wire wire(port_);
    EXPECT_EQ(wire.send(start).send(megabyte).reply().status, status);
    for (int i = 0; i < 400; ++i) wire.send(megabyte);
  }
  EXPECT_EQ(Wire(port_).request("GET /db").reply().status, 200);
}

}  // namespace
}  // namespace eleventh
