#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <tuple>

#include "conformance/base/errors.h"
#include "conformance/base/file.h"
#include "conformance/base/interrupt.h"
#include "conformance/base/text.h"
#include "conformance/cli/options.h"
#include "conformance/cli/starter.h"
#include "conformance/comparison/comparison.h"
#include "conformance/profiles/catalog.h"
#include "conformance/report/known_failures.h"
#include "conformance/report/rule_list.h"
#include "conformance/report/saved_case.h"
#include "conformance/subject/database.h"

namespace eleventh::conformance {
namespace {

// Unlike fmt::print, it does not throw if nobody reads standard error any more.
void tell(const std::string& text) { std::fputs(text.c_str(), stderr); }

void complain(std::string_view problem) {
  tell(fmt::format("eleventh-conformance: {}\n", printable(problem)));
}

// Replaces the last such line, on a terminal only.
void show_progress(std::string_view text) {
  if (isatty(STDERR_FILENO) != 0) tell(fmt::format("{:<50}\r", text));
}

// THREAD-1 needs a thousand sockets at each end. The subject inherits the limit.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 8192));
  setrlimit(RLIMIT_NOFILE, &limit);
}

Campaign plan_campaign(const Options& options, const KnownFailures& known) {
  Campaign campaign{{options.command, options.attach, options.database},
                    {options.time_scale},
                    select_rules(options.rules, options.excluded),
                    known.entries(),
                    !options.write_known_failures.empty() || !options.known_failures.empty(),
                    options.seed,
                    count_cases(options.cases),
                    options.jobs,
                    options.fail_fast,
                    !options.no_shrink};
  if (!options.database.empty()) {
    Database::check_url(options.database);
  }
  if (!options.replay.empty()) {
    const auto& saved = campaign.replay.emplace(read_case(options.replay));
    campaign.rules = {saved.property->rules.begin(), saved.property->rules.end()};
    if (saved.rule != nullptr) {
      campaign.rules = {saved.rule->id};
    }
  }
  campaign.on_progress = [shown = Clock::now()](const Property& property, int done, int due) mutable {
    // Off a terminal, only a run that is slow leaves lines behind.
    const bool terminal = isatty(STDERR_FILENO) != 0;
    if (since(shown) < (terminal ? Duration(100) : Duration(30'000))) return;
    shown = Clock::now();
    const auto text = fmt::format("{}: case {} of {}", property.name, done + 1, std::max(due, done + 1));
    terminal ? show_progress(text) : tell(text + "\n");
  };
  return campaign;
}

std::string replay_command(const std::string& program, const Options& options, const std::string& file) {
  std::vector<std::string> words{program, "--replay", file};
  if (options.strict) {
    words.emplace_back("--strict");
  }
  if (options.time_scale != 1) {
    words.insert(words.end(), {"--time-scale", fmt::to_string(options.time_scale)});
  }
  if (!options.database.empty()) {
    words.insert(words.end(), {"--database", options.database});
  }
  if (options.command.empty()) {
    words.insert(words.end(), {"--attach", options.attach});
  } else {
    words.emplace_back("--");
    words.insert(words.end(), options.command.begin(), options.command.end());
  }
  return shell_line(words);
}

void save_cases(const std::string& program, const Options& options, Report& report) {
  const auto save = [&](std::string_view rule, Finding& finding, const std::string& name) {
    const auto file = std::filesystem::path(options.save_folder) / (name + ".json");
    try {
      write_case(file, rule, finding);
      finding.file = file;
      finding.replay = replay_command(program, options, file);
    } catch (const UsageError& error) {
      complain(fmt::format("{}; see --save-dir", error.what()));
    }
  };
  for (auto& result : report.rules) {
    for (std::size_t nth = 0; nth < result.new_findings; ++nth) {
      auto& finding = result.findings[nth];
      save(result.rule->id, finding,
           std::string(result.rule->id) + (nth == 0 ? "" : "-" + finding.symptom()));
    }
  }
  if (report.abort && report.abort->in_flight && !interrupted()) {
    save("", *report.abort->in_flight, "in-flight");
  }
}

void publish(const Options& options, const Report& report) {
  const bool piped = options.json == "-" || options.junit == "-" || options.html == "-";
  const char* no_colour = std::getenv("NO_COLOR");
  const bool colour =
      isatty(piped ? STDERR_FILENO : STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0');
  const auto page = to_terminal(report, colour, options.verbose);
  show_progress("");
  if (piped) {
    tell(page);
  } else {
    write_standard_output(page);
  }
  for (const auto& [file, render] :
       {std::pair(options.json, &to_json), {options.junit, &to_junit}, {options.html, &to_html}}) {
    if (file == "-") {
      write_standard_output(render(report));
    } else if (!file.empty()) {
      write_file(file, render(report));
    }
  }
}

void compare(const Options& options) {
  const auto columns = comparison::read_reports(options.compare);
  const auto page =
      to_page(columns, options.notes.empty() ? comparison::Notes() : comparison::read_notes(options.notes));
  if (options.html.empty() || options.html == "-") {
    write_standard_output(page);
  } else {
    write_file(options.html, page);
  }
}

int run(const std::string& program, const Options& options) {
  if (!options.init.empty()) {
    write_standard_output(
        write_starter(options.init[0], options.init.size() > 1 ? options.init[1] : "adapter"));
    return 0;
  }
  if (!options.compare.empty()) {
    compare(options);
    return 0;
  }
  if (options.list || options.list_markdown) {
    write_standard_output(options.list ? rule_list() : rules_page());
    return 0;
  }
  const auto known = options.known_failures.empty() ? KnownFailures() : KnownFailures(options.known_failures);
  const auto campaign = plan_campaign(options, known);
  const auto& rewritten = options.write_known_failures;
  auto updated = std::filesystem::is_regular_file(rewritten) ? KnownFailures(rewritten) : known;
  catch_interrupts();
  raise_descriptor_limit();

  auto report = make_report(campaign, run_campaign(campaign), options.strict);
  if (!campaign.replay) {
    save_cases(program, options, report);
  }
  publish(options, report);
  if (!rewritten.empty() && !report.abort) {
    updated.update(report);
    updated.write(rewritten);
  }
  return report.exit_status();
}

}  // namespace
}  // namespace eleventh::conformance

int main(int argc, char** argv) {
  using namespace eleventh::conformance;
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  try {
    const auto options = parse_options(argc, argv);
    return options ? run(argv[0], *options) : 0;
  } catch (const std::exception& error) {
    complain(error.what());
    return 2;
  }
}
