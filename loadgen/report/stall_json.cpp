#include <boost/json/array.hpp>
#include <boost/json/value.hpp>

#include "loadgen/report/json.h"
#include "loadgen/report/pages.h"
#include "loadgen/stall/wording.h"

namespace eleventh::loadgen {
namespace {

namespace json = boost::json;

json::value to_value(int number) { return number; }
json::value to_value(bool flag) { return flag; }
json::value to_value(Duration duration) { return to_ms(duration); }
json::value to_value(const std::string& text) { return text.empty() ? json::value() : json::value(text); }
json::value to_value(Milestone milestone) {
  return milestone == Milestone::kNone ? json::value() : json::value(name_of(milestone));
}
json::value status_or_null(int status) { return status == 0 ? json::value() : json::value(status); }

json::value to_value(const Baseline& baseline) {
  return json::object{{"milestone", to_value(baseline.milestone)},
                      {"status", status_or_null(baseline.status)},
                      {"ms", to_ms(baseline.took)}};
}

json::value to_value(const Blocked& blocked) {
  return json::object{{"user", blocked.probe ? json::value() : json::value(blocked.trace.user)},
                      {"probe", blocked.probe},
                      {"waited_ms", to_ms(blocked.waited)},
                      {"reached", to_value(blocked.trace.furthest())},
                      {"status", status_or_null(blocked.trace.status)},
                      {"error", to_value(blocked.trace.failure)}};
}

json::value to_value(const ControlAnswer& control) {
  return json::object{{"url", control.url},
                      {"answered", control.answered},
                      {"status", status_or_null(control.status)},
                      {"ms", to_ms(control.took)}};
}

json::value to_value(const Release& release);
json::value to_value(const DatabaseEvidence& database);

template <typename Value>
json::value to_value(const std::optional<Value>& value) {
  return value ? to_value(*value) : json::value();
}

json::value to_value(const Release& release) {
  return json::object{
      {"left_user", release.leaver},
      {"users_left", release.leavers},
      {"served", release.after.has_value()},
      {"served_user", release.served_user == 0 ? json::value() : json::value(release.served_user)},
      {"after_ms", to_value(release.after)}};
}

json::value to_value(const DatabaseEvidence& database) {
  json::array groups;
  for (const SessionGroup& group : database.groups) {
    groups.push_back(json::object{{"application", to_value(group.application)},
                                  {"state", to_value(group.state)},
                                  {"query", to_value(group.query)},
                                  {"before", group.before},
                                  {"loaded", group.loaded},
                                  {"after", to_value(group.after)}});
  }
  json::object evidence{{"before", database.before},
                        {"loaded", database.loaded},
                        {"hidden", database.hidden},
                        {"groups", std::move(groups)},
                        {"error", to_value(database.error)}};
  if (!database.grew_elsewhere.empty()) {
    evidence["grew_elsewhere"] = database.grew_elsewhere;
  }
  return evidence;
}

json::array users_of(const StallResult& result) {
  const auto since_start = [&](std::optional<Instant> at) {
    return at ? to_value(*at - result.started) : json::value();
  };
  json::array users;
  users.reserve(result.users.size());
  for (const Trace& user : result.users) {
    users.push_back(json::object{{"user", user.user},
                                 {"status", status_or_null(user.status)},
                                 {"started_ms", since_start(user.started)},
                                 {"served_ms", since_start(user.served)},
                                 {"gone_ms", since_start(user.gone)},
                                 {"error", to_value(user.failure)}});
  }
  return users;
}

}  // namespace

json::object to_json(const StallResult& result) {
  json::object report = start_report("stall", result.url);
  const Diagnosis diagnosis = diagnose(result);
  report["mode"] = name_of(result.mode);
  report["verdict"] = name_of(result.verdict);
  report["cap"] = to_value(result.cap);
  report["recovers"] = to_value(result.recovers);
  report["scope"] = nullptr;
  if (result.control && result.cap) {
    report["scope"] = result.control->answered ? "resource" : "server";
  }
  report["reached"] = result.reached;
  report["reason"] = to_value(result.reason);
  report["cause"] = to_value(diagnosis.cause);
  report["fix"] = to_value(diagnosis.fix);
  report["baseline"] = to_value(result.baseline);
  report["blocked"] = to_value(result.blocked);
  report["control"] = to_value(result.control);
  report["database"] = to_value(result.database);
  report["release"] = to_value(result.release);
  report["interrupted"] = result.interrupted;
  report["seconds"] = to_seconds(result.elapsed);
  report["users"] = users_of(result);
  return report;
}

}  // namespace eleventh::loadgen
