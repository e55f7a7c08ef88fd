#pragma once

#include <stdexcept>

#include "reference/adapter/script.h"

namespace eleventh::adapter {

// The step with this id in one of the app's settings that are lists of steps.
inline const json::object& step_named(const Script& script, std::string_view setting, std::string_view id) {
  for (const json::value& step : script.spec().at(setting).as_array()) {
    if (step.at("id").as_string() == id) return step.as_object();
  }
  throw std::invalid_argument("the app has no step " + std::string(id));
}

}  // namespace eleventh::adapter
