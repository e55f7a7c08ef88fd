#pragma once

#include "eleventh/db/pool.h"
#include "reference/adapter/script.h"

namespace eleventh::adapter {

// The pool of an app that has the setting `pool`.
Pool& pool_of(Script& script);

}  // namespace eleventh::adapter
