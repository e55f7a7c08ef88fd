#include "reference/adapter/script.h"

#include <boost/json/monotonic_resource.hpp>

#include "eleventh/threads/this_thread.h"

namespace eleventh::adapter {
namespace {

constexpr size_t kBytesOfTwoEvents = 1024;

std::string id_of(const Exchange& exchange) {
  return std::string(exchange.request().header("X-Request").value_or(""));
}

// What code that was handed nothing can find out about where it runs.
json::object surroundings(const Frame& frame, json::storage_ptr storage) {
  json::object fields(std::move(storage));
  fields.reserve(9);
  fields["thread"] = this_thread::id();
  if (frame.executor != nullptr) fields["instance"] = frame.instance;
  if (frame.exchange != nullptr) {
    fields["context"] = id_of(Exchange::current());
    if (const auto* state = Context::current().get<Remembered>()) fields["state"] = state->request;
  }
  return fields;
}

}  // namespace

void Frame::run(const json::object& step) const {
  const std::string id = text_at(step, "id");
  size_t done = 0;
  json::monotonic_resource memory(kBytesOfTwoEvents);
  const auto leave = [&](bool threw) {
    json::object fields = surroundings(*this, &memory);
    fields["done"] = done;
    fields["threw"] = threw;
    script.trace().record(request, "leave", id, std::move(fields));
  };
  script.trace().record(request, "enter", id, surroundings(*this, &memory));
  try {
    for (const json::value& action : step.at("actions").as_array()) {
      script.dialect().actions.at(text_at(action.as_object(), "do"))(action.as_object(), *this);
      ++done;
    }
  } catch (...) {
    leave(true);
    throw;
  }
  leave(false);
}

void Frame::report(const json::object& action, json::value value) const {
  json::object fields;
  fields["value"] = std::move(value);
  script.trace().record(request, "value", text_at(action, "name"), std::move(fields));
}

Script::Script(const Dialect& dialect, json::object spec) : dialect_(dialect), spec_(std::move(spec)) {
  if (const auto* items = spec_.if_contains("items")) build(items->as_array(), app_);
}

Script::~Script() {
  while (!parts_.empty()) {
    std::shared_ptr<void>
        newest;  // Destroyed outside the lock: it may wait for threads that use older parts.
    const std::lock_guard lock(parts_mutex_);
    newest = std::move(parts_.back().second);
    parts_.pop_back();
  }
}

void Script::build(const json::array& items, Block& block) {
  for (const json::value& item : items) {
    dialect_.items.at(text_at(item.as_object(), "kind"))(item.as_object(), block, *this);
  }
}

Frame Script::frame_of(Exchange& exchange) { return {*this, id_of(exchange), &exchange}; }

Handler Script::handler_of(const json::object& step) {
  return [this, &step](Exchange& exchange) { frame_of(exchange).run(step); };
}

void Script::serve(Exchange& exchange) {
  app_.dispatch(exchange);
  trace_.record(id_of(exchange), "end");
}

}  // namespace eleventh::adapter
