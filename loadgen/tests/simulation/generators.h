#pragma once

#include <rapidcheck/Gen.h>

#include "loadgen/tests/simulation/model.h"

namespace eleventh::loadgen::simulation {

// Any service, with a fault whose cap lies well below the most users that will come, or with none.
rc::Gen<Model> any_model();

}  // namespace eleventh::loadgen::simulation
