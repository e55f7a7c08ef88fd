#pragma once

#include <string>

#include "eleventh/threads/scoped_value.h"

namespace eleventh::detail {

// What marks the log's entries for one piece of work, its tasks and what it offloads.
class LogTag {
 public:
  // Null if the work has none.
  static const LogTag* current() { return static_cast<const LogTag*>(Binding::find(&kKey)); }

  // Thread-safe. Printable, and on one line.
  virtual std::string text() const = 0;

 protected:
  ~LogTag() = default;
  [[nodiscard]] Binding make_current() const { return {&kKey, this}; }

 private:
  static inline const char kKey = 0;
};

}  // namespace eleventh::detail
