#include "conformance/profiles/properties.h"

namespace eleventh::conformance {

Profile reload_profile() {
  using enum Level;
  return {
      .name = "reload",
      .summary = "In development the app is swapped while its process lives on, so nothing stops by itself.",
      .rules = {{"RELOAD-1", kMust,
                 "Swapping the app inside a live process stops all that the old one registered before the "
                 "new one starts: no job runs twice.",
                 "Otherwise each edit adds one more copy of every job, or the old code keeps the port."},
                {"RELOAD-2", kShould, "Work that the old app left running unregistered is named.",
                 "Its only other symptom is a job that runs twice, with no hint of why.", true}},
      .open = {"Connections may be refused during a swap.", "The names may include others."},
      .properties = reload_properties()};
}

}  // namespace eleventh::conformance
