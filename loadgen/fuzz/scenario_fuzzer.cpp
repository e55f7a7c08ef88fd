// Any text is refused with a UsageError, or becomes a scenario that starts with a request. As a cookie,
// a redirect or a reply to quote, it does no harm.

#include <cstdint>
#include <cstdlib>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/client/identity.h"
#include "loadgen/scenario/scenario_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace eleventh::loadgen;
  const std::string text(data, data + size);
  Request request{.url = Url::parse("localhost/a/b?c")};
  Identity identity{{{"value", text}}};
  identity.cookies.store(request.url, text);
  if (has_control_character(identity.quote(text, build_message(request, {}, identity.cookies)))) {
    std::abort();
  }
  try {
    if (request.url.follow(text).target.find_first_of(" \r\n") != std::string::npos) {
      std::abort();
    }
  } catch (const UsageError&) {
    // A clear refusal is a right answer.
  }
  try {
    const Scenario scenario =
        parse_scenario(text, "file", request, {}, [](const std::string& path) { return path; });
    scenario.check();
    if (!scenario.steps.at(scenario.login_steps()).request) {
      std::abort();
    }
  } catch (const UsageError&) {
    // So it is here.
  }
  return 0;
}
