#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "conformance/engine/trial.h"
#include "conformance/subject/app.h"
#include "conformance/subject/client.h"

namespace eleventh::conformance {

// One app installed in one subject, with its trace and its clients.
//
//     Deployment deployment(trial, app_of({route("u1", {wait_at("gate")})}));
//     deployment.get("u1");
//     deployment.await("u1", "waiting");
//     deployment.open("u1", "gate");
//     deployment.await("u1", "end");
//
// Request ids are local to the deployment. Pointers to events last as long as it does.
class Deployment {
 public:
  Deployment(Trial& trial, const json::object& app) : Deployment(trial, trial.environment().subject(), app) {}
  Deployment(Trial& trial, Subject& subject, const json::object& app);

  // Where the app is served.
  const Address& address() const { return address_; }
  // The header line that names a request.
  std::string id_header(std::string_view request) const;

  // Sends GET `/route` on a new connection. The route is by default the one named like the request.
  Client& get(const std::string& request, std::string_view route = {}, std::string_view headers = {});
  // The same on the connection of `previous`, whose response has been read, if the server has kept that.
  Client& get_after(const std::string& previous, const std::string& request, std::string_view route,
                    std::string_view headers = {});
  // Sends a request and does not wait: on the connection of `previous` if that is fit for it, else on a new
  // one. Returns whether it was.
  bool send(const std::string& request, std::string_view method, std::string_view path,
            std::string_view headers, const std::string& previous = {});
  Client& client(const std::string& request) { return clients_.at(request); }
  // Reads a request's response until `enough` holds, by default until it is complete.
  const Response& read(const std::string& request,
                       const std::function<bool(const Response&)>& enough = &Response::complete);
  // Closes a request's connection, for a property that sends many.
  void forget(const std::string& request) { clients_.erase(request); }
  void open(std::string_view request, std::string_view gate);

  const std::deque<Event>& events() const { return events_; }
  const std::vector<const Event*>& events_of(std::string_view request) const;
  // The first such event so far, or null. An empty `name` matches any.
  const Event* find(std::string_view request, std::string_view kind, std::string_view name = {}) const;
  // How many events of this kind and name there are so far, of all requests.
  int count(std::string_view kind, std::string_view name = {}) const;

  // Reads the trace until `holds`. False once nothing has been recorded for the trial's patience.
  bool await(const std::function<bool()>& holds);
  // Like find(), but waits. Gives up early when the request has ended.
  const Event* await(std::string_view request, std::string_view kind, std::string_view name = {});
  // Reads the trace for `span`, to see whether something happens that must not.
  void watch(Duration span);
  // Reads the trace once, waiting up to `wait` for news. Returns whether there was any.
  bool poll(Duration wait);

 private:
  // The id of a request as the adapter knows it, and back.
  std::string wire_id(std::string_view request) const;
  void localise(std::string& id) const;

  Trial& trial_;
  Subject& subject_;
  std::string prefix_;
  Address address_;
  std::deque<Event> events_;
  std::map<std::string, std::vector<const Event*>, std::less<>> by_request_;
  Clock::time_point last_poll_ = Clock::now();
  std::size_t trace_bytes_ = 0;
  std::map<std::string, Client> clients_;
};

}  // namespace eleventh::conformance
