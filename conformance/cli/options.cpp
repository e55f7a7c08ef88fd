#include "conformance/cli/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <random>

#include "conformance/base/errors.h"

namespace eleventh::conformance {
namespace {

constexpr const char* kFooter = R"(Examples:
  eleventh-conformance --init python
  eleventh-conformance -- eleventh-reference adapter
  eleventh-conformance --rule core --rule 'POOL-*' --exclude POOL-8 -- python3 adapter.py
  eleventh-conformance --strict --known-failures known.txt --junit report.xml -- ./adapter
  eleventh-conformance --replay conformance-failures/HOOK-2.json --attach http://127.0.0.1:8080
  eleventh-conformance --compare old.json new.json --html comparison.html

Exit status: 0 conforms, 1 a rule is broken or a known failure is stale, 2 wrong usage,
3 no judgement (the adapter failed, or a rule could not be exercised).)";

void declare(CLI::App& app, Options& options) {
  const auto text = [&](const char* name, std::string& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->type_name(type);
  };
  const auto globs = [&](const char* name, std::vector<std::string>& values, const char* help) {
    app.add_option(name, values, help)->type_name("GLOB")->allow_extra_args(false)->delimiter(',');
  };
  app.set_version_flag("--version", "eleventh-conformance " ELEVENTH_VERSION);
  text("--attach", options.attach, "URL", "Judge an adapter that is already running, in place of COMMAND");
  text("--database", options.database, "URL", "The PostgreSQL to use (default: a throwaway one)");
  globs("--rule", options.rules, "Judge only these rules, or this profile; repeatable");
  globs("--exclude", options.excluded, "Leave out these rules, or this profile; repeatable");
  app.add_flag("--strict", options.strict, "Fail on a broken should, too");
  app.add_option("--seed", options.seed, "Generate the same cases as an earlier run (default: random)")
      ->type_name("N")
      ->check(CLI::NonNegativeNumber.description(""));
  app.add_option(
         "--cases", options.cases,
         "Cases for each property, or for those that match; repeatable. Those that wait on the clock run "
         "no more than their default")
      ->type_name("[GLOB=]N")
      ->allow_extra_args(false)
      ->delimiter(',');
  app.add_option("-j,--jobs", options.jobs,
                 "Processes of the subject that try cases side by side (default: 4)")
      ->type_name("N")
      ->check(CLI::Range(1, 64).description(""));
  app.add_flag("--fail-fast", options.fail_fast, "End the run at the first broken rule");
  app.add_flag("--no-shrink", options.no_shrink, "Report failing cases as they were generated");
  app.add_option("--time-scale", options.time_scale,
                 "Multiply every time limit, for a slow machine or a debugger")
      ->type_name("FACTOR")
      ->check(CLI::Range(0.01, 1000.0).description(""));
  text("--replay", options.replay, "FILE", "Run a saved case in place of generated ones");
  text("--known-failures", options.known_failures, "FILE",
       "Rules that are expected to fail; one that holds is an error");
  text("--write-known-failures", options.write_known_failures, "FILE", "Write that file from this run");
  text("--save-dir", options.save_folder, "FOLDER",
       "Where failing cases are saved (default: conformance-failures)");
  text("--json", options.json, "FILE", "Write a JSON report; - is standard output");
  text("--junit", options.junit, "FILE", "Write a JUnit report");
  text("--html", options.html, "FILE", "Write a self-contained HTML report");
  app.add_flag("-v,--verbose", options.verbose,
               "Show every rule with its count of cases, and known failures in full");
  app.add_flag("--list", options.list, "List the rules");
  app.add_flag("--list-markdown", options.list_markdown, "List the rules with their reasons, as Markdown");
  auto* const init =
      app.add_option("--init", options.init,
                     "Write a kit and a starter for python, javascript, java or go (default folder: adapter)")
          ->option_text("LANGUAGE [FOLDER]")
          ->expected(1, 2);
  auto* const compare =
      app.add_option("--compare", options.compare,
                     "Set JSON reports side by side in one page, written to --html or standard output")
          ->option_text("REPORT...")
          ->excludes(init);
  text("--notes", options.notes, "FILE", "A title, introduction and highlights for that page")
      ->needs(compare);
  app.footer(kFooter);
}

}  // namespace

std::optional<Options> parse_options(int argc, char** argv) {
  Options options;
  options.seed = std::random_device()() % 1'000'000;
  CLI::App app(
      "Judges a web framework or a pool, in any language, through its adapter.\n"
      "The adapter's command follows the options: eleventh-conformance [OPTIONS] -- COMMAND...",
      "eleventh-conformance");
  declare(app, options);
  auto* const dashes = std::find(argv, argv + argc, std::string_view("--"));
  options.command.assign(std::min(dashes + 1, argv + argc), argv + argc);
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::Success& answered) {
    app.exit(answered);
    return std::nullopt;
  } catch (const CLI::ExtrasError& error) {
    throw UsageError(std::string(error.what()) + " (the adapter's command goes after --)");
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  const bool judges = options.init.empty() && options.compare.empty();
  if (!judges && !(options.command.empty() && options.attach.empty())) {
    throw UsageError("--init and --compare judge nothing, so they take no adapter");
  }
  if (judges && !options.list && !options.list_markdown &&
      options.command.empty() == options.attach.empty()) {
    throw UsageError("give either the adapter's command after --, or --attach URL; --help has examples");
  }
  return options;
}

}  // namespace eleventh::conformance
