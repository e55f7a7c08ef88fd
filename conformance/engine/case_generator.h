#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "conformance/base/json.h"

namespace rc {
template <typename T>
class Gen;
template <typename T>
class Shrinkable;
}  // namespace rc

namespace eleventh::conformance {

// One generated input. It holds all that its run depends on, so a saved one can be replayed.
using Case = json::object;

// A case, with the smaller ones that RapidCheck knows of. A saved case has none.
struct GeneratedCase {
  Case input;
  std::shared_ptr<const rc::Shrinkable<Case>> shrinkable = {};
};

// An rc::Gen<Case>, whose headers are slow to compile. Like RapidCheck, it is for one thread.
class CaseGenerator {
 public:
  CaseGenerator(rc::Gen<Case> generator);  // NOLINT(*-explicit-*)
  // `draw` builds a case with draw.h.
  template <typename Draw>
    requires std::is_convertible_v<Draw, Case (*)()>
  CaseGenerator(Draw draw) : CaseGenerator(drawing(draw)) {}  // NOLINT(*-explicit-*)

  // It depends on nothing but the arguments. `size` is RapidCheck's, from 1 to 100.
  GeneratedCase generate(std::uint64_t seed, std::string_view name, int index, int size) const;
  // Whether its cases are commands, which rc::state knows how to shrink.
  bool is_stateful() const { return stateful_; }

 private:
  static CaseGenerator drawing(Case (*draw)());

  std::shared_ptr<const rc::Gen<Case>> generator_;
  bool stateful_ = true;
};

}  // namespace eleventh::conformance
