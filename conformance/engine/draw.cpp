#include "conformance/engine/draw.h"

#include <rapidcheck.h>

namespace eleventh::conformance::draw {

int between(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

int sized(int least, int most) { return *rc::gen::inRange(least, most + 1); }

}  // namespace eleventh::conformance::draw
