#include <CLI/CLI.hpp>
#include <iostream>

#include "reference/adapter/adapter.h"
#include "reference/program/serve.h"

namespace {

constexpr int kWrongUsage = 2;
constexpr int kCannotRun = 3;
constexpr size_t kPlatformThreads = 200;  // Tomcat's default.

constexpr const char* kExamples = R"(Examples:
  eleventh-reference serve --pool-size 10 --acquire-timeout 0
  eleventh-reference serve --database postgresql:///shop --threads platform
  eleventh-conformance -- eleventh-reference adapter)";

constexpr const char* kServeFooter = R"(Routes:
  /health  /plaintext  /sleep?ms=N    no database
  /db                                 one primary-key lookup
  /work?ms=N                          holds a slot of the pool that long
  /events                             SSE inside a transaction: the trap
  /events-safe                        SSE that borrows for each event: the fix
  /idle                               SSE with one event, then keep-alive comments

Example:
  eleventh-reference serve --port 8080 --pool-size 10 --acquire-timeout 0)";

constexpr const char* kAdapterFooter = R"(Example:
  eleventh-conformance -- eleventh-reference adapter --threads platform)";

void add_duration(CLI::App& command, const std::string& flag, eleventh::Duration& value,
                  const std::string& help) {
  const auto assign = [flag, &value](const std::string& text) {
    try {
      value = eleventh::parse_duration(text);
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError(flag, error.what());
    }
  };
  command.add_option_function<std::string>(flag, assign, help)->type_name("TIME");
}

void add_threads(CLI::App& command, size_t& platform_threads) {
  const auto choose = [&](const std::string& kind) {
    platform_threads = kind == "platform" ? kPlatformThreads : 0;
  };
  command.add_option_function<std::string>("--threads", choose, "virtual, or a fixed pool of 200 OS threads")
      ->check(CLI::IsMember({"virtual", "platform"}));
}

CLI::App* add_serve(CLI::App& program, eleventh::program::ServeOptions& options) {
  CLI::App* serve = program.add_subcommand("serve", "Run the example service")->footer(kServeFooter);
  serve->add_option("--host", options.server.host, "Address to listen on")->capture_default_str();
  serve->add_option("--port", options.server.port, "0 picks a free one")->capture_default_str();
  serve->add_option("--database", options.pool.url, "PostgreSQL URL; default: a throwaway server");
  serve->add_option("--pool-size", options.pool.size, "Connections")
      ->check(CLI::Range(1, 10'000))
      ->capture_default_str();
  add_duration(*serve, "--acquire-timeout", options.pool.acquire_timeout, "30s by default; 0 waits for ever");
  add_duration(*serve, "--grace", options.server.grace,
               "How long to go on serving after SIGTERM; 0 by default");
  add_duration(*serve, "--drain", options.server.drain, "How long requests may then take; 15s by default");
  serve->add_option("--carriers", options.runtime.carriers, "Default: the CPUs available")
      ->check(CLI::Range(1, 1024));
  add_threads(*serve, options.server.platform_threads);
  return serve;
}

CLI::App* add_adapter(CLI::App& program, eleventh::adapter::AdapterOptions& options) {
  CLI::App* adapter =
      program.add_subcommand("adapter", "Be a subject of eleventh-conformance")->footer(kAdapterFooter);
  adapter->add_option("--port", options.port, "For --attach; default: a free one");
  add_threads(*adapter, options.platform_threads);
  return adapter;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App program("The eleventh runtime, as a service to load and as a subject to judge.",
                   "eleventh-reference");
  program.set_version_flag("--version", "eleventh-reference " ELEVENTH_VERSION);
  program.require_subcommand(1);
  eleventh::program::ServeOptions serve_options;
  add_serve(program, serve_options);
  eleventh::adapter::AdapterOptions adapter_options;
  const CLI::App* adapter = add_adapter(program, adapter_options);
  program.footer(kExamples);

  try {
    program.parse(argc, argv);
    if (adapter->parsed()) return eleventh::adapter::run_adapter(adapter_options);
    return eleventh::program::serve(serve_options);
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? 0 : kWrongUsage;
  } catch (const std::exception& error) {
    std::cerr << "eleventh-reference: " << error.what() << '\n';
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? kWrongUsage : kCannotRun;
  }
}
