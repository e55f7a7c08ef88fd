#pragma once

#include <string_view>

#include "eleventh/http/app.h"

namespace eleventh {

// Serves metrics_text() at `path` in `block`, whose hooks guard it, and times every request of `app`.
void mount_metrics(App& app, Block& block, std::string_view path = "/metrics");
inline void mount_metrics(App& app, std::string_view path = "/metrics") { mount_metrics(app, app, path); }

}  // namespace eleventh
