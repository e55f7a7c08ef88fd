#pragma once

#include <boost/json/object.hpp>
#include <utility>
#include <vector>

#include "loadgen/cli/gates.h"
#include "loadgen/report/json.h"
#include "loadgen/report/pages.h"

namespace eleventh::loadgen {

// What a command found. `status` is what it would exit with if nothing were expected.
struct Outcome {
  Page page;
  boost::json::object report;
  ExitStatus status = kPassed;
  std::vector<Gate> gates;
};

template <typename Result>
Outcome outcome_of(const Arguments& arguments, const Result& result, ExitStatus status,
                   std::vector<Gate> gates) {
  return {to_page(result), arguments.json_path.empty() ? boost::json::object() : to_json(result), status,
          std::move(gates)};
}

// Runs one of the commands that look for a cap. Throws UsageError or NoJudgement.
Outcome run_cap_command(Arguments& arguments, const Scenario& scenario, Progress& progress);

}  // namespace eleventh::loadgen
