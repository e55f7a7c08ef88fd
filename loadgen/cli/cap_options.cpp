#include "loadgen/cli/options.h"
#include "loadgen/stall/wording.h"

namespace eleventh::loadgen {
namespace {

constexpr const char* kStallExamples = R"(Modes:
  hold       users open a stream, long poll or WebSocket and stay
  slow-read  users download slowly
  abort      one user after another cancels a download
  repeat     one request after another, to a URL that may fail
  burst      ever more requests at the same instant

Examples:
  eleventh-loadgen stall http://localhost:8080/events --control /health --database postgresql:///app
  eleventh-loadgen stall http://localhost:8080/poll --probe /orders/1 --min-cap 500
  eleventh-loadgen stall --curl export.txt --mode abort)";

void add_cap_gates(CLI::App& app, CapExpectations& expect) {
  add_count(app, "--expect-cap", expect.cap, "Pass only if the cap is exactly N");
  add_count(app, "--min-cap", expect.min_cap, "Pass only if there is no cap below N");
}

Mode parse_mode(const std::string& name) {
  for (const Mode mode : {Mode::kHold, Mode::kSlowRead, Mode::kAbort, Mode::kRepeat, Mode::kBurst}) {
    if (name_of(mode) == name) {
      return mode;
    }
  }
  throw UsageError("--mode must be hold, slow-read, abort, repeat or burst");
}

void add_stall(CLI::App& program, Arguments& arguments) {
  CLI::App& app =
      add_test(program, "stall", "Find the number of users at which a service stops serving", arguments);
  StallOptions& stall = arguments.cap.stall;
  app.add_option_function<std::string>(
         "--mode", [&stall](const std::string& name) { stall.mode = parse_mode(name); }, "See below [hold]")
      ->type_name("MODE");
  app.add_option("--probe", stall.probe, "A short request that needs the same resource")
      ->type_name("URL|PATH");
  app.add_option("--control", stall.control, "A short request that does not")->type_name("URL|PATH");
  app.add_option("--database", stall.database, "Show what fills this PostgreSQL; read-only")
      ->type_name("URL");
  add_count(app, "--max", stall.max, "The most users, requests or burst to try [1024]");
  add_duration(app, "--patience", stall.patience, "How much later than the baseline is a stall [2s]");
  add_duration(app, "--recovery", stall.recovery, "How long slots may take to come back [5s]");
  add_duration(app, "--timeout", stall.timeout, "How long the trial request may take [10s]");
  add_count(app, "--crowd", stall.crowd, "Send N more waiters before --control is tried");
  add_cap_gates(app, arguments.cap.expect);
  app.add_flag("-y,--yes", arguments.cap.yes, "Do not ask before a mode that can wedge a remote service");
  app.footer(kStallExamples);
}

void add_sweep(CLI::App& program, Arguments& arguments) {
  CLI::App& app =
      add_test(program, "sweep", "Find the concurrency at which throughput stops growing", arguments);
  add_count(app, "--max", arguments.cap.sweep.max, "The most users to try [1024]");
  add_duration(app, "--step", arguments.cap.sweep.step, "The least time for each concurrency [800ms]");
  add_duration(app, "--timeout", arguments.cap.sweep.timeout, "How long one request may take [10s]");
  add_cap_gates(app, arguments.cap.expect);
  app.footer("Example:\n  eleventh-loadgen sweep http://localhost:8080/orders --max 256 --html sweep.html");
}

}  // namespace

void add_cap_commands(CLI::App& program, Arguments& arguments) {
  add_stall(program, arguments);
  add_sweep(program, arguments);
}

}  // namespace eleventh::loadgen
