#include "eleventh/asio.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "eleventh/threads/task_group.h"
#include "eleventh/threads/thread_dump.h"
#include "reference/tests/support.h"
#include "support/process.h"
#include "support/scratch_folder.h"

namespace eleventh {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;

class Asio : public OnCarriers {
 protected:
  Asio() {
    tcp::acceptor acceptor(asio_executor(), {asio::ip::address_v4::loopback(), 0});
    near_.async_connect(acceptor.local_endpoint(), blocking);
    far_ = acceptor.async_accept(blocking);
  }

  tcp::socket near_{asio_executor()};
  tcp::socket far_{asio_executor()};
  std::array<char, 4> bytes_{};
};

TEST_P(Asio, AnOperationParksItsThreadAndShowsInTheDump) {
  VirtualThread reader("reader",
                       [&] { EXPECT_EQ(asio::async_read(near_, asio::buffer(bytes_), blocking), 4U); });
  EXPECT_TRUE(eventually([] { return thread_dump().contains("reader: waits for an Asio operation"); }));
  on_virtual_thread([&] { far_.async_write_some(asio::buffer("pong", 4), blocking); });
  reader.join();
  EXPECT_EQ(std::string_view(bytes_.data(), 4), "pong");
}

TEST_P(Asio, AFailureIsThrown) {
  far_.close();
  EXPECT_THAT([&] { near_.async_read_some(asio::buffer(bytes_), blocking); },
              ThrowsMessage<boost::system::system_error>(HasSubstr("End of file")));
}

TEST_P(Asio, ADeadlineOrACancellationEndsOnlyThatOperation) {
  EXPECT_THROW(near_.async_read_some(asio::buffer(bytes_), blocking.within(5ms)), TimedOut);
  TaskGroup group({.timeout = 5ms});
  auto& read = group.spawn([&] { return asio::async_read(near_, asio::buffer(bytes_), blocking); });
  EXPECT_FALSE(group.join());
  EXPECT_THROW(read.get(), Cancelled);
  far_.async_write_some(asio::buffer("x", 1), blocking);
  EXPECT_EQ(near_.async_read_some(asio::buffer(bytes_), blocking), 1U);
}

TEST_P(Asio, ADeadlineThatRacesTheDataLosesNone) {
  constexpr int kBytes = 300;
  const VirtualThread writer([&] {
    for (int i = 0; i < kBytes; ++i) {
      this_thread::sleep_for(i % 7 * 30us);
      far_.async_write_some(asio::buffer("x", 1), blocking);
    }
    far_.shutdown(tcp::socket::shutdown_send);
  });
  size_t received = 0;
  for (bool open = true; open;) {
    try {
      received += near_.async_read_some(asio::buffer(bytes_), blocking.within(100us));
    } catch (const TimedOut&) {
      continue;
    } catch (const boost::system::system_error&) {
      open = false;
    }
  }
  EXPECT_EQ(received, size_t{kBytes});
}

TEST_P(Asio, CoroutinesReturnThrowAndAreCancelled) {
  const auto wait = [](Duration time, bool fails) -> asio::awaitable<int> {
    asio::steady_timer timer(asio_executor(), time);
    co_await timer.async_wait(asio::use_awaitable);
    if (fails) throw std::range_error("as asked");
    co_return 11;
  };
  EXPECT_EQ(asio::co_spawn(asio_executor(), wait(0s, false), blocking), 11);
  EXPECT_THROW(asio::co_spawn(asio_executor(), wait(0s, true), blocking), std::range_error);
  EXPECT_THROW(asio::co_spawn(asio_executor(), wait(1h, false), blocking.within(5ms)), TimedOut);
}

TEST_P(Asio, AnOperationThatNeverCompletesIsAnErrorAndNoHang) {
  const auto start = [](auto initiation) {
    return asio::async_initiate<const Blocking&, void()>(initiation, blocking);
  };
  EXPECT_THROW(start([](auto /*dropped*/) {}), boost::system::system_error);
  EXPECT_THROW(start([](auto /*handler*/) { throw std::range_error("as asked"); }), std::range_error);
  EXPECT_THROW(start([](auto /*handler*/) { asio::post(asio_executor(), blocking); }), std::logic_error);
}

TEST_P(Asio, BeastRunsOverTls) {
  const support::ScratchFolder folder;
  const std::string pem = folder.path() / "server.pem";
  support::run({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost",
                "-keyout", pem, "-out", pem});
  asio::ssl::context context(asio::ssl::context::tls);
  context.use_certificate_chain_file(pem);
  context.use_private_key_file(pem, asio::ssl::context::pem);
  asio::ssl::stream<tcp::socket&> server(far_, context);
  asio::ssl::stream<tcp::socket&> client(near_, context);

  http::request<http::string_body> sent(http::verb::put, "/", 11, std::string(500'000, 'x'));
  sent.prepare_payload();
  const VirtualThread sender([&] {
    client.async_handshake(asio::ssl::stream_base::client, blocking);
    http::async_write(client, sent, blocking);
  });
  on_virtual_thread([&] {
    server.async_handshake(asio::ssl::stream_base::server, blocking);
    boost::beast::flat_buffer buffer;
    http::request<http::string_body> received;
    http::async_read(server, buffer, received, blocking);
    EXPECT_TRUE(received.body() == sent.body());
    http::request<http::string_body> never;
    EXPECT_THROW(http::async_read(server, buffer, never, blocking.within(5ms)), TimedOut);
  });
}

RUN_ON_CARRIERS(Asio);

}  // namespace
}  // namespace eleventh
