// The whole main() of a service.
//
//   void eleventh_app(App& app, Generation& parts, const Settings& settings) {
//     Pool& pool = parts.make<Pool>(settings.db);
//     app.get("/", [&pool](Exchange& x) { ... });
//   }
//   int main(int argc, char** argv) { return run_service(argc, argv, eleventh_app); }
#pragma once

#include <functional>

#include "eleventh/http/live_server.h"
#include "eleventh/service/settings.h"

// What eleventh-dev looks for in an app's shared library.
extern "C" [[gnu::visibility("default")]] void eleventh_app(eleventh::App& app, eleventh::Generation& parts,
                                                            const eleventh::Settings& settings);

namespace eleventh {

using ServiceBuilder = std::function<void(App&, Generation&, const Settings&)>;

// Loads the settings, builds the app, prints "listening on URL" and serves until SIGTERM or SIGINT.
// Returns the exit status: 0, 2 for bad settings, or 1 if something failed to start or stop.
// Answers --help and --version. Unless the program handles SIGPIPE, this keeps a closed pipe from
// ending it.
// `beside`, if given, runs on a virtual thread while the server does, and is cancelled at the end.
int run_service(int argc, const char* const* argv, const ServiceBuilder& build,
                const std::function<void(LiveServer&, const Settings&)>& beside = {});

}  // namespace eleventh
