#include "reference/adapter/trace.h"

#include <boost/json/serialize.hpp>

namespace eleventh::adapter {

void Trace::record(std::string_view request, std::string_view event, std::string_view name,
                   json::object fields) {
  fields["request"] = request;
  fields["event"] = event;
  fields["name"] = name;
  std::string line = json::serialize(fields);
  const std::lock_guard lock(mutex_);
  events_.push_back(std::move(line));
  changed_.notify_all();
}

std::string Trace::read(size_t from, Duration wait) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, wait, [&] { return events_.size() > from; });
  std::string reply = R"({"events":[)";
  for (size_t nth = from; nth < events_.size(); ++nth)
    reply.append(nth > from ? "," : "").append(events_[nth]);
  return reply + "]}";
}

void Trace::wait(const std::string& request, const std::string& gate) {
  record(request, "waiting", gate);
  std::unique_lock lock(mutex_);
  if (retired_) return;
  Event& opened = gates_[{request, gate}];
  lock.unlock();
  opened.wait();
}

void Trace::open(const std::string& request, const std::string& gate) {
  const std::lock_guard lock(mutex_);
  gates_[{request, gate}].set();
}

void Trace::retire() {
  const std::lock_guard lock(mutex_);
  retired_ = true;
  for (auto& [name, opened] : gates_) opened.set();
}

}  // namespace eleventh::adapter
