#include "loadgen/cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdlib>

#include "loadgen/base/errors.h"
#include "loadgen/stall/wording.h"

namespace eleventh::loadgen {
namespace {

constexpr int kMostUsers = 1'000'000;

constexpr const char* kExamples = R"(Examples:
  eleventh-loadgen stall http://localhost:8080/events --control /health
  eleventh-loadgen run http://localhost:8080/orders -c 100 -d 30s --html run.html
  eleventh-loadgen sweep http://localhost:8080/orders
  eleventh-loadgen compare before.json after.json

Exit status: 0 nothing found, 1 a finding, 2 wrong usage, 3 no judgement possible.)";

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

constexpr const char* kRunExamples = R"(Examples:
  eleventh-loadgen run http://localhost:8080/orders -c 100 -d 30s --warmup 5s
  eleventh-loadgen run http://localhost:8080/orders --rate 2000 --max-p99 50ms --max-errors 0.1
  eleventh-loadgen run 'http://localhost:8080/carts/{{user}}' -X PUT --data @cart.json)";

template <typename Target>
CLI::Option* add_duration(CLI::App& app, const std::string& name, Target& target, const std::string& help) {
  const auto store = [&target, name](const std::string& text) {
    const Duration duration = parse_duration(text);
    if (duration == 0s && name != "--warmup") {
      throw UsageError(name + " must be longer than zero");
    }
    target = duration;
  };
  return app.add_option_function<std::string>(name, store, help)->type_name("TIME");
}

void add_count(CLI::App& app, const std::string& name, int& target, const std::string& help,
               int most = kMostUsers) {
  app.add_option(name, target, help)->check(CLI::Range(1, most).description(""))->type_name("N");
}

template <typename Target>
void add_amount(CLI::App& app, const std::string& name, Target& target, const std::string& help, double least,
                double most) {
  const auto store = [&target, name, least, most](double amount) {
    if (!(amount >= least && amount <= most)) {
      throw UsageError(name + " is out of range");
    }
    target = amount;
  };
  app.add_option_function<double>(name, store, help)->type_name("N");
}

void add_output(CLI::App& app, Arguments& arguments) {
  const std::string group = "Output";
  app.add_option("--json", arguments.json_path, "Write JSON; with -, JSON alone goes to standard output")
      ->type_name("FILE")
      ->group(group);
  app.add_option("--html", arguments.html_path, "Write a self-contained page")
      ->type_name("FILE")
      ->group(group);
  app.add_flag("-q,--quiet", arguments.quiet, "Show no progress")->group(group);
}

CLI::App& add_test(CLI::App& program, const std::string& name, const std::string& help,
                   Arguments& arguments) {
  CLI::App& app = *program.add_subcommand(name, help);
  RequestArguments& request = arguments.request;
  const auto add = [&](const std::string& option, auto& target, const char* type, const char* text) {
    app.add_option(option, target, text)->type_name(type)->group("Request")->allow_extra_args(false);
  };
  app.add_option("url", request.url, "http, https, ws or wss; {{user}} and {{value}} differ for each user");
  add("-X,--method", request.method, "METHOD", "GET by default, or POST with --data");
  add("-H,--header", request.headers, "'NAME: VALUE'", "A header, or @FILE with one a line; may be repeated");
  add("-b,--cookie", request.cookies, "NAME=VALUE", "A cookie; may be repeated");
  app.add_option_function<std::string>(
         "--data", [&request](const std::string& text) { request.data = text; },
         "The body, or @FILE; for a WebSocket, the first message")
      ->group("Request");
  add("--curl", request.curl, "COMMAND|FILE", "Take the request from a curl command; - reads standard input");
  add("--values", request.values_file, "FILE", "One line for each user's {{value}}, such as a token");
  add("--cacert", request.ca_file, "FILE", "Trust these certificates and not the system's");
  app.add_flag("-k,--insecure", request.insecure, "Do not verify the certificate")->group("Request");
  add_output(app, arguments);
  return app;
}

void add_cap_gates(CLI::App& app, Expectations& expect) {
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
  StallOptions& stall = arguments.stall;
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
  add_cap_gates(app, arguments.expect);
  app.add_flag("-y,--yes", arguments.yes, "Do not ask before a mode that can wedge a remote service");
  app.footer(kStallExamples);
}

CLI::App& add_run(CLI::App& program, Arguments& arguments) {
  CLI::App& app = add_test(program, "run", "Measure throughput and latency under a steady load", arguments);
  RunOptions& run = arguments.run;
  Expectations& expect = arguments.expect;
  add_count(app, "-c,--connections", run.connections, "Connections [10; with --rate, up to 1024 as needed]");
  add_duration(app, "-d,--duration", run.duration, "How long to measure [10s]");
  add_count(app, "-t,--threads", run.threads, "Threads [1]", 1024);
  add_amount(app, "--rate", run.rate, "Requests a second, whatever the server does", 1e-3, 1e9);
  add_duration(app, "--warmup", run.warmup, "Load that comes first and is not counted [0s]");
  add_duration(app, "--timeout", run.timeout, "Fail a request after this long [never]");
  app.add_option_function<std::string>(
         "--start-at", [&run](const std::string& text) { run.start_at = parse_wall_time(text); },
         "Unix seconds or 2030-01-31T12:00:00Z, to start with other machines")
      ->type_name("WHEN");
  add_duration(app, "--max-p50", expect.max_p50, "Pass only if the median latency is at most this");
  add_duration(app, "--max-p99", expect.max_p99, "The same for the 99th percentile");
  add_duration(app, "--max-latency", expect.max_latency, "The same for the slowest request");
  add_amount(app, "--min-rate", expect.min_rate, "Pass only if N requests a second succeed", 0, 1e9);
  add_amount(app, "--max-errors", expect.max_error_percent, "Pass only if at most N percent fail or stick", 0,
             100);
  app.footer(kRunExamples);
  return app;
}

void add_sweep(CLI::App& program, Arguments& arguments) {
  CLI::App& app =
      add_test(program, "sweep", "Find the concurrency at which throughput stops growing", arguments);
  add_count(app, "--max", arguments.sweep.max, "The most users to try [1024]");
  add_duration(app, "--step", arguments.sweep.step, "The least time for each concurrency [800ms]");
  add_duration(app, "--timeout", arguments.sweep.timeout, "How long one request may take [10s]");
  add_cap_gates(app, arguments.expect);
  app.footer("Example:\n  eleventh-loadgen sweep http://localhost:8080/orders --max 256 --html sweep.html");
}

void add_file_commands(CLI::App& program, Arguments& arguments) {
  CLI::App& compare = *program.add_subcommand("compare", "Set a saved report beside a later one");
  compare.add_option("files", arguments.files, "BEFORE.json AFTER.json")->required()->expected(2);
  compare.footer("Example:\n  eleventh-loadgen compare platform-threads.json virtual-threads.json");
  add_output(compare, arguments);
  CLI::App& merge = *program.add_subcommand("merge", "Join the runs of several machines, losing nothing");
  merge.add_option("files", arguments.files, "Reports from run --json")->required();
  merge.footer("Example:\n  eleventh-loadgen merge east.json west.json --html all.html");
  add_output(merge, arguments);
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App program("Finds and explains the hidden concurrency cap of an HTTP service.", "eleventh-loadgen");
  program.set_version_flag("--version", "eleventh-loadgen " ELEVENTH_VERSION);
  program.require_subcommand(1);
  add_stall(program, arguments);
  const CLI::App& run = add_run(program, arguments);
  add_sweep(program, arguments);
  add_file_commands(program, arguments);
  program.footer(kExamples);
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return std::nullopt;
  } catch (const CLI::ExtrasError&) {
    // Stray words are often the rest of an unquoted header, so only options are named.
    for (const std::string& word : program.remaining(true)) {
      if (word.starts_with('-')) {
        throw UsageError("there is no option " + word.substr(0, word.find('=')) + "; see --help");
      }
    }
    throw UsageError("there are too many arguments; put quotes around a value that has spaces");
  } catch (const CLI::ParseError& error) {
    throw UsageError(program.get_subcommands().empty()
                         ? "give a command: stall, run, sweep, compare or merge; see --help"
                         : std::string(error.what()) + "; see --help");
  }
  arguments.command = program.get_subcommands().front()->get_name();
  if (arguments.run.rate > 0 && run.count("-c") == 0) {
    arguments.run.connections = 1024;
  }
  return arguments;
}

}  // namespace eleventh::loadgen
