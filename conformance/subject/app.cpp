#include "conformance/subject/app.h"

#include <string>
#include <utility>

namespace eleventh::conformance {

json::object action(std::string_view name, json::object fields) {
  fields["do"] = name;
  return fields;
}

json::object step(std::string_view id, Objects actions) {
  json::object made;
  made.reserve(6);
  made["id"] = id;
  made["actions"] = array_of(std::move(actions));
  return made;
}

json::object hook(std::string_view kind, std::string_view id, Objects actions) {
  auto made = step(id, std::move(actions));
  made["kind"] = kind;
  return made;
}

json::object route(std::string_view id, Objects actions) {
  auto made = hook("route", id, std::move(actions));
  made["path"] = "/" + std::string(id);
  made["methods"].emplace_array().emplace_back("GET");
  return made;
}

json::object app_of(Objects items, json::object settings) {
  settings["items"] = array_of(std::move(items));
  return settings;
}

json::object around(std::string_view name, json::object inner, json::object fields) {
  fields["step"] = std::move(inner);
  return action(name, std::move(fields));
}

json::object wait_at(std::string_view gate) { return action("wait", {{"gate", gate}}); }

json::object throw_error() { return action("throw", {{"message", "planned failure"}}); }

}  // namespace eleventh::conformance
