// Starts what the Python tests cannot, prints its URL, and runs until it is killed.
//   loadgen_test_server postgres | httplib THREADS

#include <httplib.h>
#include <unistd.h>

#include <iostream>
#include <string>
#include <vector>

#include "fixtures/launch/postgres.h"

namespace {

// Each stream keeps a thread of the pool, and notices a departed client only when it writes.
void serve_streams(size_t threads) {
  httplib::Server server;
  server.new_task_queue = [threads] { return new httplib::ThreadPool(threads); };
  server.Get("/health", [](const httplib::Request&, httplib::Response& response) {
    response.set_content("ok", "text/plain");
  });
  server.Get("/events", [](const httplib::Request&, httplib::Response& response) {
    response.set_chunked_content_provider("text/event-stream", [](size_t, httplib::DataSink& sink) {
      const std::string event = "data: tick\n\n";
      const bool sent = sink.write(event.data(), event.size());
      usleep(50'000);
      return sent;
    });
  });
  std::cout << "http://127.0.0.1:" << server.bind_to_any_port("127.0.0.1") << '\n' << std::flush;
  server.listen_after_bind();
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.at(0) == "httplib") {
    serve_streams(std::stoul(arguments.at(1)));
    return 0;
  }
  const eleventh::launch::ThrowawayPostgres database;
  std::cout << database.url() << '\n' << std::flush;
  pause();
}
