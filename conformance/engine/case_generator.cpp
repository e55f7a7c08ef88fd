#include "conformance/engine/case_generator.h"

#include <rapidcheck.h>

#include <numeric>

namespace eleventh::conformance {

CaseGenerator::CaseGenerator(rc::Gen<Case> generator)
    : generator_(std::make_shared<const rc::Gen<Case>>(std::move(generator))) {}

CaseGenerator CaseGenerator::drawing(Case (*draw)()) {
  CaseGenerator made(rc::gen::exec(draw));
  made.stateful_ = false;
  return made;
}

GeneratedCase CaseGenerator::generate(std::uint64_t seed, std::string_view name, int index, int size) const {
  const auto hash =
      std::accumulate(name.begin(), name.end(), std::uint64_t{0},
                      [](std::uint64_t sum, unsigned char letter) { return sum * 131 + letter; });
  const rc::Random random({seed, hash, static_cast<std::uint64_t>(index), 0});
  auto shrinkable = std::make_shared<const rc::Shrinkable<Case>>((*generator_)(random, size));
  return {shrinkable->value(), std::move(shrinkable)};
}

}  // namespace eleventh::conformance
