#include <cstdio>
#include <exception>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/base/process.h"
#include "loadgen/base/text.h"
#include "loadgen/cli/arguments.h"

int main(int argc, char** argv) {
  using namespace eleventh::loadgen;
  try {
    std::optional<Arguments> arguments = parse_arguments(argc, argv);
    prepare_process();
    return arguments ? run_command(std::move(*arguments)) : kPassed;
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "eleventh-loadgen: %s\n", printable(error.what()).c_str());
    return dynamic_cast<const UsageError*>(&error) != nullptr ? kWrongUsage : kNoJudgement;
  }
}
