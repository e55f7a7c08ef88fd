#pragma once

#include <string>

#include "loadgen/load/run.h"
#include "loadgen/load/sweep.h"
#include "loadgen/report/render/page.h"
#include "loadgen/stall/stall.h"

namespace eleventh::loadgen {

Page to_page(const StallResult& result);
Page to_page(const RunResult& result);
Page to_page(const SweepResult& result);

// The likely cause of a limit, and what to do about it. Both are empty if none was found.
struct Diagnosis {
  std::string cause;
  std::string fix;
};
Diagnosis diagnose(const StallResult& result);

std::string_view name_of(Bottleneck bottleneck);

}  // namespace eleventh::loadgen
