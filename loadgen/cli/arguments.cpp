#include "loadgen/cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdlib>

#include "loadgen/base/errors.h"
#include "loadgen/cli/options.h"

namespace eleventh::loadgen {
namespace {

constexpr const char* kExamples = R"(Examples:
  eleventh-loadgen check http://localhost:8080/events
  eleventh-loadgen run http://localhost:8080/orders -c 100 -d 30s --html run.html
  eleventh-loadgen sweep http://localhost:8080/orders
  eleventh-loadgen compare before.json after.json

Exit status: 0 nothing found, 1 a finding, 2 wrong usage, 3 no judgement possible.)";

constexpr const char* kRunExamples = R"(Examples:
  eleventh-loadgen run http://localhost:8080/orders -c 100 -d 30s --warmup 5s
  eleventh-loadgen run http://localhost:8080/orders --rate 2000 --max-p99 50ms --max-errors 0.1
  eleventh-loadgen run 'http://localhost:8080/carts/{{user}}' -X PUT --data @cart.json
  eleventh-loadgen run http://localhost:8080/chat --data @prompt.json --max-first-event-p99 1s --max-gap-p99 200ms
  eleventh-loadgen run http://localhost:8080/orders --scenario bearer-token --set password=secret
  eleventh-loadgen run http://localhost:50051/shop.Orders/List --grpc request.bin -c 100)";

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

CLI::App& add_run(CLI::App& program, Arguments& arguments) {
  CLI::App& app = add_test(program, "run", "Measure throughput and latency under a steady load", arguments);
  RunOptions& run = arguments.run;
  Expectations& expect = arguments.expect;
  add_count(app, "-c,--connections", run.connections,
            "Users, each with a connection or HTTP/2 stream [10; with --rate, up to 1024 as needed]");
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
  add_duration(app, "--max-first-event-p50", expect.max_first_event_p50,
               "For streams: the median time to the first event");
  add_duration(app, "--max-first-event-p99", expect.max_first_event_p99, "The same for the 99th percentile");
  add_duration(app, "--max-gap-p50", expect.max_gap_p50, "For streams: the median gap between events");
  add_duration(app, "--max-gap-p99", expect.max_gap_p99, "The same for the 99th percentile");
  add_duration(app, "--max-gap", expect.max_gap, "The same for the longest gap");
  add_amount(app, "--min-event-rate-p50", expect.min_event_rate_p50,
             "Pass only if half of the streams get N events a second", 0, 1e9);
  add_amount(app, "--min-event-rate-p99", expect.min_event_rate_p99, "The same for 99% of them", 0, 1e9);
  app.footer(kRunExamples);
  return app;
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
  add("--scenario", request.scenario, "FILE|NAME",
      "Each user's steps, such as a login; the last is measured");
  add("--set", request.settings, "NAME=VALUE", "A variable of the scenario; may be repeated");
  add("--expect", request.expect, "REGEX", "Only data that matches counts as being served");
  add("--grpc", request.grpc_file, "FILE", "Make a gRPC call with this encoded message");
  app.add_flag("--http2", request.http2, "Speak HTTP/2; users share a connection")->group("Request");
  app.add_option("--streams", request.streams, "Users on each HTTP/2 connection [all]")
      ->check(CLI::Range(1, kMostUsers).description(""))
      ->type_name("N")
      ->group("Request");
  add_output(app, arguments);
  return app;
}

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App program("Finds and explains the hidden concurrency cap of an HTTP service.", "eleventh-loadgen");
  program.set_version_flag("--version", "eleventh-loadgen " ELEVENTH_VERSION);
  program.require_subcommand(1);
  add_cap_commands(program, arguments);
  const CLI::App& run = add_run(program, arguments);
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
                         ? "give a command: check, stall, run, sweep, compare or merge; see --help"
                         : std::string(error.what()) + "; see --help");
  }
  arguments.command = program.get_subcommands().front()->get_name();
  if (arguments.run.rate > 0 && run.count("-c") == 0) {
    arguments.run.connections = 1024;
  }
  return arguments;
}

}  // namespace eleventh::loadgen
