// What one call costs, where there is no peer to compare with.
#include <benchmark/benchmark.h>

#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include "eleventh/asio.h"
#include "eleventh/http/test_client.h"
#include "eleventh/threads/task_group.h"

namespace eleventh::bench {
namespace {

namespace asio = boost::asio;

// Each thread writes to a socket, and reads the same from its other end.
void asio_operation(benchmark::State& state) {
  constexpr int kRounds = 100;
  const auto write_and_read = [] {
    asio::local::stream_protocol::socket near(asio_executor());
    asio::local::stream_protocol::socket far(asio_executor());
    asio::local::connect_pair(near, far);
    std::array<char, 64> bytes{};
    for (int round = 0; round < kRounds; ++round) {
      asio::async_write(near, asio::buffer(bytes), blocking);
      asio::async_read(far, asio::buffer(bytes), blocking);
    }
  };
  for ([[maybe_unused]] const auto iteration : state) {
    TaskGroup threads;
    for (int64_t thread = 0; thread < state.range(0); ++thread) threads.spawn(write_and_read);
    threads.join();
  }
  state.SetItemsProcessed(state.iterations() * state.range(0) * kRounds * 2);
}
BENCHMARK(asio_operation)->ArgName("threads")->Arg(1)->Arg(10)->Arg(100)->UseRealTime();

void test_client_request(benchmark::State& state) {
  App app;
  app.post("/echo", [](Exchange& x) { x.send(x.request().body()); });
  TestClient client(app);
  const std::string body(state.range(0), '1');
  for ([[maybe_unused]] const auto iteration : state) {
    if (client.post_json("/echo", body).body != body) state.SkipWithError("a wrong answer");
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(test_client_request)->ArgName("bytes")->Arg(1000)->Arg(10'000)->UseRealTime();

}  // namespace
}  // namespace eleventh::bench
