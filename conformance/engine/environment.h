#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "conformance/base/time.h"
#include "conformance/engine/profile.h"
#include "conformance/subject/subject.h"

namespace eleventh::conformance {

class Database;

// How to reach what is judged: a command to start, or else the URL of a running adapter.
struct Target {
  std::vector<std::string> command;
  std::string attach;
  // Empty for a throwaway PostgreSQL.
  std::string database;
};

// What lasts for a whole run in one lane: the subject, and the database once a case has asked for it.
class Environment {
 public:
  Environment(Target target, Timing timing, std::set<std::string_view> selected);
  // For another lane: it has a subject of its own, and a schema of its own in the database of `first`.
  explicit Environment(Environment* first);
  ~Environment();
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

  const Timing& timing() const { return timing_; }
  // The subject that cases share. It is started when it is needed.
  Subject& subject();
  const Hello& hello();
  // Throws NoJudgement if that subject has died, as it then breaks no rule.
  void check_alive();
  Database& database();

  // Has the shared subject started afresh, if the suite started it. One that has hung may never be whole
  // again.
  void replace_subject();

  bool can_launch() const { return !target_.command.empty(); }
  // One more process of the subject. It lives until the next case begins.
  Subject& launch();
  // The same in place of the shared one, so that an adapter with a fixed port can start.
  Subject& launch_alone();

  struct InFlight {
    const Property* property = nullptr;
    Case input;
  };
  void begin_case();
  // For a case that went wrong: if the subject is lost, the report has it.
  void keep_in_flight(const Property& property, const Case& input) { in_flight_ = {&property, input}; }
  const InFlight& in_flight() const { return in_flight_; }
  // A prefix for request ids that no other app of this run has.
  std::string next_prefix() { return std::to_string(++apps_) + "-"; }

  // Whether a silence is worth waiting out: its rule was selected, and the symptom has not been proven yet.
  bool awaits(std::string_view rule, std::string_view symptom) const {
    return selected_.contains(rule) && !known_silences_.contains(symptom);
  }
  void note_silence(std::string_view symptom) { known_silences_.insert(symptom); }

  // Returns the reply. The message is kept as text, which spares each case a copy of its app.
  json::object install(Subject& subject, const json::object& app);
  // The app that this case installed last, or an empty one.
  json::object last_app() const;
  // How the subject that was started last has fared: its exit status and standard error.
  std::vector<std::string> last_words();

 private:
  Target target_;
  Timing timing_;
  std::set<std::string_view> selected_;
  Environment* first_ = nullptr;
  std::mutex database_mutex_;
  std::unique_ptr<Database> database_;
  std::unique_ptr<Subject> subject_;
  std::optional<Hello> hello_;
  std::vector<std::unique_ptr<Subject>> launched_;
  std::uint64_t apps_ = 0;
  std::set<std::string_view> known_silences_;
  InFlight in_flight_;
  std::string last_app_;
};

}  // namespace eleventh::conformance
