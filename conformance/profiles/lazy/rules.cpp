#include "conformance/profiles/properties.h"

namespace eleventh::conformance {

Profile lazy_profile() {
  using enum Level;
  return {
      .name = "lazy",
      .summary =
          "Lazy values and lists load when they are needed. Despite their names, nothing is asynchronous.",
      .rules = {{"LAZY-1", kMust,
                 "Lazy values and lists (`AsyncData`, `AsyncList`) load and prefetch on the calling thread.",
                 "On another thread a load would miss the caller's transaction, and need a second slot.",
                 true},
                {"LAZY-2", kShould, "Nothing loads until it is read or written, and then once.",
                 "A page pays only for what it shows, and sees one version of it."},
                {"LAZY-3", kShould,
                 "Prefetch makes one load per batch key and gives the same values as loading one by one.",
                 "It turns N queries into one, and is safe to add only if it changes nothing else."}},
      .open = {"Values with the same batch and key may share a load.",
               "A write that replaces the whole value need not load it."},
      .properties = lazy_properties()};
}

}  // namespace eleventh::conformance
