#include <boost/json/array.hpp>
#include <boost/json/value.hpp>

#include "loadgen/cap/report/reports.h"
#include "loadgen/cap/report/wording.h"
#include "loadgen/report/json.h"

namespace eleventh::loadgen::cap {
namespace {

namespace json = boost::json;

json::value text_or_null(std::string_view text) { return text.empty() ? json::value() : json::value(text); }
json::value number_or_null(int number) { return number == 0 ? json::value() : json::value(number); }
json::value error_of(const Visit& visit) {
  return visit.failure ? json::value(visit.failure->reason) : json::value();
}

template <typename Value>
json::value or_null(const std::optional<Value>& value) {
  return value ? json::value(*value) : json::value();
}

json::value baseline_of(const Record& record) {
  if (!record.baseline) {
    return nullptr;
  }
  const Baseline& baseline = *record.baseline;
  return json::object{{"milestone", text_or_null(name_of(baseline.milestone, baseline))},
                      {"status", number_or_null(baseline.status)},
                      {"ms", to_ms(baseline.took)}};
}

json::value blocked_of(const Test& test) {
  if (!test.verdict().blocked) {
    return nullptr;
  }
  const Blocked& blocked = *test.verdict().blocked;
  const bool probe = blocked.visit.role == Role::kProbe;
  return json::object{
      {"user", probe ? json::value() : json::value(blocked.visit.user)},
      {"probe", probe},
      {"waited_ms", to_ms(blocked.waited)},
      {"reached", text_or_null(name_of(blocked.reached, *test.record.baseline))},
      {"status",
       number_or_null(blocked.visit.failure || blocked.reached >= kHeaders ? blocked.visit.status : 0)},
      {"error", error_of(blocked.visit)}};
}

json::value release_of(const std::optional<Release>& release) {
  if (!release) {
    return nullptr;
  }
  return json::object{{"left_user", release->leaver},
                      {"users_left", release->leavers},
                      {"served", release->after.has_value()},
                      {"served_user", number_or_null(release->served_user)},
                      {"after_ms", release->after ? json::value(to_ms(*release->after)) : json::value()}};
}

json::value database_of(const std::optional<DatabaseGrowth>& database) {
  if (!database) {
    return nullptr;
  }
  json::array groups;
  for (const auto& [sessions, before, after] : database->groups) {
    groups.push_back(json::object{{"application", text_or_null(sessions.application)},
                                  {"state", text_or_null(sessions.state)},
                                  {"query", text_or_null(sessions.query)},
                                  {"before", before},
                                  {"loaded", sessions.count},
                                  {"after", or_null(after)}});
  }
  json::array pools;
  for (const PoolerPool& pool : database->pools) {
    pools.push_back(json::object{{"database", pool.database},
                                 {"clients_waiting", pool.clients_waiting},
                                 {"servers_active", pool.servers_active}});
  }
  json::object evidence{{"before", database->before}, {"loaded", database->loaded},
                        {"hidden", database->hidden}, {"groups", std::move(groups)},
                        {"pools", std::move(pools)},  {"error", text_or_null(database->error)}};
  if (!database->grew_elsewhere.empty()) {
    evidence["grew_elsewhere"] = database->grew_elsewhere;
  }
  return evidence;
}

json::value limit_of(const std::optional<Limit>& limit) {
  if (!limit) {
    return nullptr;
  }
  return json::object{
      {"kind", name_of(limit->resource)},
      {"program", text_or_null(limit->program)},
      {"peer_port",
       number_or_null(limit->resource == Resource::kPool && limit->pool ? limit->pool->port : 0)},
      {"size", or_null(limit->size)},
      {"evidence", json::array(limit->evidence.begin(), limit->evidence.end())}};
}

json::array users_of(const Test& test) {
  const Record& record = test.record;
  const auto since_start = [&](std::optional<Instant> at) {
    return at ? json::value(to_ms(*at - record.started)) : json::value();
  };
  const Milestone milestone =
      test.verdict().milestone.value_or(record.baseline.value_or(Baseline{}).milestone);
  json::array users;
  for (const Visit& visit : record.visits) {
    if (visit.role == Role::kUser) {
      users.push_back(json::object{{"user", visit.user},
                                   {"status", number_or_null(visit.status)},
                                   {"started_ms", since_start(visit.started)},
                                   {"served_ms", since_start(visit.reached(milestone))},
                                   {"gone_ms", since_start(visit.gone)},
                                   {"error", error_of(visit)}});
    }
  }
  return users;
}

}  // namespace

void add_findings(json::object& report, const Test& test) {
  const Conclusion& conclusion = test.conclusion;
  const Advice advice = advise(test.record, conclusion);
  report["limit"] = limit_of(conclusion.limit);
  report["cause"] = text_or_null(advice.cause);
  report["fix"] = text_or_null(advice.fix);
  json::array& route = report["route"].emplace_array();
  for (const Station& station : stations_of(conclusion)) {
    route.push_back(
        json::object{{"name", station.name}, {"onward", station.onward}, {"full", !station.lacks.empty()}});
  }
  json::array& gauges = report["gauges"].emplace_array();
  for (const GaugeGrowth& gauge : conclusion.gauges) {
    gauges.push_back(
        json::object{{"series", gauge.series}, {"before", gauge.before}, {"loaded", gauge.loaded}});
  }
  report["aftermath"] = text_or_null(name_of(test.verdict().aftermath));
  report["interrupted"] = test.record.ending == Record::Ending::kInterrupted;
}

json::object stall_json(const Subject& subject, const Test& test) {
  const Verdict& verdict = test.verdict();
  const std::optional<ControlAnswer> control = subject.control_url.empty() ? std::nullopt : verdict.control;
  json::object report = start_report("stall", subject.url);
  report["mode"] = name_of(test.record.plan.mode);
  report["verdict"] = name_of(verdict.finding);
  report["cap"] = or_null(verdict.cap);
  report["recovers"] = or_null(verdict.recovers);
  report["scope"] = control ? json::value(control->answered ? "resource" : "server") : json::value();
  report["reached"] = verdict.reached;
  report["reason"] = text_or_null(verdict.reason);
  add_findings(report, test);
  report["baseline"] = baseline_of(test.record);
  report["blocked"] = blocked_of(test);
  report["estimate"] = nullptr;
  if (const std::optional<Estimate>& estimate = verdict.estimate) {
    report["estimate"] = json::object{{"served", estimate->served},
                                      {"error", estimate->error},
                                      {"alone_ms", to_ms(estimate->alone)},
                                      {"users", estimate->plateau.users},
                                      {"loaded_ms", to_ms(estimate->plateau.cycles.mean())}};
  }
  report["failed_burst"] = verdict.pattern == Pattern::kBurst ? or_null(verdict.failed_size) : json::value();
  report["or_leak_after"] = or_null(verdict.or_leak_after);
  report["rate_per_s"] = or_null(verdict.per_second);
  report["control"] = nullptr;
  if (control) {
    report["control"] = json::object{{"url", subject.control_url},
                                     {"answered", control->answered},
                                     {"status", number_or_null(control->status)},
                                     {"ms", to_ms(control->took)}};
  }
  report["database"] = database_of(test.conclusion.database);
  report["release"] = release_of(verdict.release);
  report["seconds"] = to_seconds(test.record.ended - test.record.started);
  report["users"] = users_of(test);
  return report;
}

json::object check_json(const Subject& subject, const Check& check) {
  json::object report = stall_json(subject, check.tests[check.decisive]);
  report["command"] = "check";
  report["seconds"] = to_seconds(check.tests.back().record.ended - check.tests.front().record.started);
  json::array& tests = report["tests"].emplace_array();
  for (const Test& test : check.tests) {
    tests.push_back(json::object{{"mode", name_of(test.record.plan.mode)},
                                 {"verdict", name_of(test.verdict().finding)},
                                 {"reached", test.verdict().reached},
                                 {"headline", headline_of(test)}});
  }
  return report;
}

}  // namespace eleventh::loadgen::cap
