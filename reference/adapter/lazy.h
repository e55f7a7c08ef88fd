#pragma once

#include <variant>

#include "eleventh/db/lazy.h"
#include "reference/adapter/script.h"

namespace eleventh::adapter {

// The lazy values of an app, which has one request.
class LazyValues {
 public:
  using Value = std::variant<AsyncData<std::string>, AsyncList<std::string>>;

  explicit LazyValues(Script& /*script*/) {}

  // Carries out a `lazy` action.
  void make(const json::object& action, const Frame& frame);
  Value& at(const json::value& name) { return values_.at(std::string(name.as_string())); }
  std::string read(const json::value& name);

 private:
  std::map<std::string, BatchLoader<int, std::string>> text_loaders_;
  std::map<std::string, BatchLoader<int, std::vector<std::string>>> list_loaders_;
  std::map<std::string, Value> values_;
};

}  // namespace eleventh::adapter
