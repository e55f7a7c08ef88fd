#include <limits>

#include "loadgen/cap/report/wording.h"
#include "loadgen/cli/options.h"

namespace eleventh::loadgen {
namespace {

using cap::Mode;

constexpr const char* kCheckExamples = R"(It fills the service on purpose, so aim at a test instance.

Examples:
  eleventh-loadgen check http://localhost:8080/events
  eleventh-loadgen check --curl request.txt --html report.html
  eleventh-loadgen check http://localhost:8080/events --min-cap 500)";

constexpr const char* kStallExamples = R"(Modes:
  hold       users open a stream, long poll or WebSocket and stay, or ask again and again
  slow-read  users download slowly
  abort      one user after another cancels a download
  repeat     one request after another, to a URL that may fail
  burst      ever more requests at the same instant

Examples:
  eleventh-loadgen stall http://localhost:8080/events --control /health --database postgresql:///app
  eleventh-loadgen stall http://localhost:8080/poll --probe /orders/1 --min-cap 500
  eleventh-loadgen stall --curl export.txt --mode abort)";

Mode parse_mode(const std::string& name) {
  for (const Mode mode : {Mode::kHold, Mode::kSlowRead, Mode::kAbort, Mode::kRepeat, Mode::kBurst}) {
    if (name_of(mode) == name) {
      return mode;
    }
  }
  throw UsageError("--mode must be hold, slow-read, abort, repeat or burst");
}

CLI::App& add_cap_test(CLI::App& program, const std::string& name, const std::string& help,
                       Arguments& arguments) {
  CLI::App& app = add_test(program, name, help, arguments);
  CapArguments& cap = arguments.cap;
  add_count(app, "--max", cap.plan.max, "The most users, requests or burst to try [1024]");
  add_duration(
      app, "--deadline", cap.deadline,
      std::string("End by then, with what has been shown ") + (name == "check" ? "[175s]" : "[60s]"));
  add_duration(app, "--timeout", cap.plan.timeout, "How long the trial request may take [10s]");
  add_count(app, "--expect-cap", cap.expect.cap, "Pass only if the cap is exactly N");
  add_count(app, "--min-cap", cap.expect.min_cap, "Pass only if there is no cap below N");
  add_count(app, "--pid", cap.pid, "A process of the service, if that is in a container",
            std::numeric_limits<int>::max());
  app.add_option("--metrics", cap.metrics, "Find the Prometheus gauges that stop at the cap")
      ->type_name("URL|PATH");
  app.add_option("--database", cap.database, "Show what fills this PostgreSQL or PgBouncer; read-only")
      ->type_name("URL");
  return app;
}

void add_stall_options(CLI::App& app, CapArguments& cap) {
  app.add_option("--probe", cap.probe, "A short request that needs the same resource")->type_name("URL|PATH");
  app.add_option("--control", cap.control, "A short request that does not")->type_name("URL|PATH");
  add_duration(app, "--patience", cap.plan.patience, "How much later than the baseline is a stall [2s]");
  add_duration(app, "--recovery", cap.plan.recovery, "How long slots may take to come back [5s]");
  add_count(app, "--crowd", cap.plan.crowd, "Send N more waiters before --control is tried");
  app.add_flag("-y,--yes", cap.yes, "Do not ask before a mode that can wedge a remote service");
}

}  // namespace

void add_cap_commands(CLI::App& program, Arguments& arguments) {
  CapArguments& cap = arguments.cap;

  CLI::App& check = add_cap_test(program, "check",
                                 "Find a service's cap and what runs out, whatever the symptom", arguments);
  add_stall_options(check, cap);
  check.footer(kCheckExamples);

  CLI::App& stall = add_cap_test(program, "stall", "The same, by one way of filling the service", arguments);
  stall
      .add_option_function<std::string>(
          "--mode", [&cap](const std::string& name) { cap.plan.mode = parse_mode(name); }, "See below [hold]")
      ->type_name("MODE");
  add_stall_options(stall, cap);
  stall.footer(kStallExamples);

  CLI::App& sweep =
      add_cap_test(program, "sweep", "Find the concurrency at which throughput stops growing", arguments);
  add_duration(sweep, "--step", cap.sweep_step, "The least time for each concurrency [800ms]");
  sweep.footer("Example:\n  eleventh-loadgen sweep http://localhost:8080/orders --max 256 --html sweep.html");
}

}  // namespace eleventh::loadgen
