// Whatever an adapter says is either understood or refused with NoJudgement, in words that are safe to print.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "conformance/base/errors.h"
#include "conformance/subject/messages.h"

namespace {

using namespace eleventh::conformance;

template <class Parse>
void try_to(const Parse& parse) {
  try {
    parse();
  } catch (const NoJudgement& refusal) {
    const std::string_view words = refusal.what();
    if (std::ranges::any_of(words, [](unsigned char letter) { return letter < ' '; })) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  try_to([&] { parse_announcement(text); });
  try_to([&] { parse_port(parse_message(text), 0); });
  try_to([&] { parse_events(parse_message(text)); });
  return 0;
}
