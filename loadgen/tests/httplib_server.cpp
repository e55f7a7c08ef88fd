// A thread-pool server that others wrote: prints its URL, and runs until it is killed.
//   httplib_server THREADS

#include <httplib.h>
#include <unistd.h>

#include <iostream>
#include <string>

int main(int argc, char** argv) {
  const size_t threads = argc > 1 ? std::stoul(argv[1]) : 1;
  httplib::Server server;
  server.new_task_queue = [threads] { return new httplib::ThreadPool(threads); };
  server.Get("/health", [](const httplib::Request&, httplib::Response& response) {
    response.set_content("ok", "text/plain");
  });
  // Each stream keeps a thread of the pool, and notices a departed client only when it writes.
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
