#pragma once

// The stateful model of an app in use. Users arrive with programs (program.h), and the suite lets them pass
// their gates, has their clients leave and breaks their connections. After each command it waits until every
// request has got as far as the rules say that it must: to a gate, to its end, or into the queue of something
// whose slots are all taken.
//
// A case has the settings that program.h reads, and "commands". A command is one of:
//   {"arrive": COUNT, "program": PROGRAM}   with "kept" on the connections of requests that are over; with
//   "rounds"
//                                           that many times over, and past every gate
//   {"open": NTH_GATE}
//   {"open_all": 1}                         at once, so that what follows races
//   {"depart": NTH_USER, "reset": BOOL}
//   {"kill": NTH_HOLDER}                    the database ends its connection
//   {"kill_idle": 1}
//   {"expire": 1}                           every wait with a short timeout comes to its end
//   {"audit": 1}                            every slot that should be free is, and no other

#include <deque>
#include <functional>

#include "conformance/profiles/shared/pool_fixture.h"
#include "conformance/profiles/workload/replay.h"

namespace eleventh::conformance::workload {

struct User {
  Stimuli stimuli;
  RequestState state;
  std::string path;
  std::string_view method;
  bool on_kept_connection = false;
  // When it was seen that the server had turned it away before the app.
  std::optional<Clock::time_point> refused;
  // It is over, and its response has been judged.
  bool retired = false;

  const std::string& id() const { return stimuli.id; }
};
using Users = std::vector<User*>;

// New users keep timing out. A slot may be lost, or else the pool's timeout covers a login that takes longer.
struct TimeoutTooShort : std::exception {};

class Workload {
 public:
  // `app` has further settings and items.
  Workload(const Case& input, Trial& trial, Subject& subject, json::object app = app_of({}));

  // Passes over a command that does not apply.
  void play(const json::object& command);
  // Lets everyone finish, one at a time, with a call of `between` before each.
  void wind_down(const std::function<void()>& between);
  // Everything that no request holds is there to be had, and nothing more.
  void audit();
  // The part of that which needs no request: the database has what was committed, and nothing else.
  void audit_rows();
  // Judges what the trace shows of the case as a whole.
  void judge_record();

  // For a property that stops the server. From now on these rules are suspects in whatever goes wrong.
  void told_to_stop(RuleIds suspects);
  void stop_announced();
  // The process has exited: whoever was past the last gate has had a whole response.
  void require_answers();
  void settle();

  Deployment& deployment() { return *deployment_; }
  const std::optional<pool::PoolFixture>& fixture() const { return fixture_; }
  const Users& present() const { return present_; }
  const std::deque<User>& users() const { return users_; }
  bool has_kept_connection() const { return !kept_.empty(); }
  // The id of the request that used it last, or nothing if there is none.
  std::string take_kept_connection();

 private:
  // workload.cpp
  Users arrive(const json::object& command, int count, const std::string& path);
  void send(User& user, bool kept);
  void open(User& user, const std::string& gate);
  void depart(User& user, bool reset);
  void kill(int nth);
  void kill_idle();
  void expire();
  void refresh();
  void replay(User& user);
  bool check_arrivals();
  void settle_until(const std::function<std::optional<Violation>()>& obstacle);
  std::optional<Violation> what_is_due() const;
  void retire(User& user);
  void fail(Blame blame, const std::string& expected, const std::string& observed);
  Moment now() const;

  // audit.cpp
  Objects audit_items();
  void audit_slots();
  void audit_threads();
  int holders(Resource resource) const;
  int waiters(Resource resource, bool only_brief = false) const;
  Blame blame_lost_slot(Resource resource) const;
  void judge_slots(Resource resource);

  // judge_request.cpp
  void judge_events(User& user);
  void judge_response(User& user);
  void judge_stages(const User& user);

  Trial& trial_;
  Settings settings_;
  std::optional<pool::PoolFixture> fixture_;
  std::set<Resource> used_;
  std::map<const json::object*, std::string> paths_;
  json::object app_;
  StageSteps steps_;
  std::optional<Deployment> deployment_;

  std::deque<User> users_;
  std::map<std::string, User*> by_id_;
  Users present_;
  // Requests that are over, and whose connections are open.
  std::vector<std::string> kept_;
  std::size_t events_seen_ = 0;
  std::set<std::string> threads_seen_;
  std::set<std::string_view> met_;
  RuleIds stop_suspects_;
  std::optional<Clock::time_point> stop_announced_;
  bool killed_ = false;
};

// Plays a case, and exercises the rules whose circumstances it met.
void run(const Case& input, Trial& trial);

}  // namespace eleventh::conformance::workload
