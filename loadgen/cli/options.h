#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <string>

#include "loadgen/base/errors.h"
#include "loadgen/cli/arguments.h"

namespace eleventh::loadgen {

inline constexpr int kMostUsers = 1'000'000;

template <typename Target>
CLI::Option* add_duration(CLI::App& app, const std::string& name, Target& target, const std::string& help) {
  const auto store = [&target, name](const std::string& text) {
    Duration duration{};
    try {
      duration = parse_duration(text);
    } catch (const UsageError& error) {
      throw UsageError(name.substr(name.rfind(',') + 1) + ": " + error.what() +
                       (name.starts_with("-d,") ? ". A body goes in --data" : ""));
    }
    if (duration == 0s && name != "--warmup") {
      throw UsageError(name + " must be longer than zero");
    }
    target = duration;
  };
  return app.add_option_function<std::string>(name, store, help)->type_name("TIME");
}

inline void add_count(CLI::App& app, const std::string& name, int& target, const std::string& help,
                      int most = kMostUsers) {
  app.add_option(name, target, help)->check(CLI::Range(1, most).description(""))->type_name("N");
}

// A command that sends requests, with the options for the request and for the reports.
CLI::App& add_test(CLI::App& program, const std::string& name, const std::string& help, Arguments& arguments);

// The commands that look for a cap.
void add_cap_commands(CLI::App& program, Arguments& arguments);

}  // namespace eleventh::loadgen
