// The eleventh user's stall and its fix, on the real runtime and a real PostgreSQL.

#include <algorithm>
#include <boost/json/parse.hpp>
#include <csignal>
#include <iostream>

#include "support/postgres.h"

namespace {

using namespace eleventh::support;
using namespace std::chrono_literals;
namespace json = boost::json;

constexpr int kPoolSize = 10;
constexpr int kSafeUsers = 100;

constexpr const char* kHelp =
    R"(Shows the eleventh user's stall and its fix, on the runtime and a throwaway PostgreSQL.
Usage: eleventh-demo [--help | --version]

Examples:
  eleventh-demo
  NO_COLOR=1 eleventh-demo
  eleventh-demo 2>/dev/null | less     the two reports, without the running commentary

Exit status: 0 both were observed, 1 one was not, 2 wrong usage, 3 it could not run.
)";

volatile std::sig_atomic_t interrupted = 0;

struct Interrupted : std::exception {};

class Demo {
 public:
  Demo()
      : service_({REFERENCE_PROGRAM, "serve", "--port", "0", "--pool-size", std::to_string(kPoolSize),
                  "--database", postgres_.url()}) {
    const std::optional<std::string> announcement = service_.read_line(30s);
    if (!announcement) throw std::runtime_error("the service did not start: " + service_.error_output());
    url_ = announcement->substr(announcement->find("http://"));
  }

  // Shows loadgen's own output, and returns its report.
  json::value stall(const std::string& path, int most_users) {
    const std::string report = path.substr(1) + ".json";
    Process loadgen({LOADGEN_PROGRAM, "stall", url_ + path, "--control", url_ + "/health", "--max",
                     std::to_string(most_users), "--json", folder_.path() / report},
                    {.share_output = true});
    while (!loadgen.wait(20ms)) {
      if (interrupted != 0) throw Interrupted();
    }
    return json::parse(folder_.read(report));
  }

  [[nodiscard]] int database_port() const { return postgres_.port(); }

 private:
  ScratchFolder folder_;
  ThrowawayPostgres postgres_;
  Process service_;
  std::string url_;
};

bool says(const json::value& report, std::string_view pointer, const json::value& expected) {
  boost::system::error_code absent;
  const json::value* found = report.find_pointer(pointer, absent);
  return found != nullptr && *found == expected;
}

int run_demo() {
  Demo demo;
  std::cout << "The trap: /events streams inside a transaction, and the pool has 10 connections.\n\n"
            << std::flush;
  const json::value trap = demo.stall("/events", kSafeUsers);
  std::cout << "\nThe fix: /events-safe borrows a connection for each event, from the same pool.\n\n"
            << std::flush;
  const json::value fix = demo.stall("/events-safe", kSafeUsers);

  const std::vector<std::pair<const char*, bool>> claims{
      {"ten streams served", says(trap, "/cap", kPoolSize)},
      {"the eleventh waiting in silence",
       says(trap, "/verdict", "stall") && says(trap, "/blocked/reached", nullptr)},
      {"/health answering", says(trap, "/scope", "resource")},
      {"a pool of ten connections to PostgreSQL named as the cause",
       says(trap, "/limit/kind", "pool") && says(trap, "/limit/size", kPoolSize) &&
           says(trap, "/limit/peer_port", demo.database_port())},
      {"the eleventh served when one user leaves", says(trap, "/release/served_user", kPoolSize + 1)},
      {"nobody stalling after the fix", says(fix, "/verdict", "no_limit")},
  };
  std::cout << '\n';
  for (const auto& [claim, seen] : claims) {
    if (!seen) std::cout << "NOT observed: " << claim << '\n';
  }
  if (!std::ranges::all_of(claims, &std::pair<const char*, bool>::second)) return 1;
  std::cout << "Observed both: the eleventh user stalls on /events, and nobody stalls on /events-safe.\n";
  return 0;
}

int answer(std::string_view option) {
  if (option == "--version") {
    std::cout << "eleventh-demo " ELEVENTH_VERSION "\n";
  } else if (option == "--help" || option == "-h") {
    std::cout << kHelp;
  } else {
    std::cerr << "eleventh-demo: it takes only --help or --version\n";
    return 2;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) return answer(argc == 2 ? argv[1] : "");
  // Each of these must unwind, so that the scratch folders are removed.
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE})
    std::signal(number, [](int which) { interrupted = which; });
  try {
    return run_demo();
  } catch (const Interrupted&) {
    return 128 + interrupted;
  } catch (const std::exception& error) {
    std::cerr << "the demo could not run: " << error.what() << '\n';
    return 3;
  }
}
