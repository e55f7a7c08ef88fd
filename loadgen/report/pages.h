#pragma once

#include "loadgen/load/run.h"
#include "loadgen/report/render/page.h"

namespace eleventh::loadgen {

Page to_page(const RunResult& result);

}  // namespace eleventh::loadgen
