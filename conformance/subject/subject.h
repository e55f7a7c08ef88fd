#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/subject/control.h"
#include "conformance/subject/messages.h"

namespace eleventh::support {
class Process;
}

namespace eleventh::conformance {

// An implementation under test, seen through its adapter. If the suite started it, its whole
// process group is killed with this object. Every call throws NoJudgement if the adapter fails.
class Subject {
 public:
  explicit Subject(Timing timing);
  ~Subject();
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;

  void start(const std::vector<std::string>& command);
  // Throws UsageError unless `url` is http://HOST:PORT.
  void attach(const std::string& url);

  const Hello& hello() const { return hello_; }
  const Address& address() const { return address_; }

  // Sends a control message and returns the reply.
  json::object call(std::string_view verb, const json::object& message = {});
  std::string exchange(std::string_view verb, std::string_view message);

  void set_answer_limit(Duration limit) { answer_limit_ = limit; }

  // Signals the process group of a subject that was started.
  void signal(int number);
  bool exits_within(Duration limit);
  // Its exit status, if it has one, and the end of what it printed.
  std::vector<std::string> last_words();

 private:
  Timing timing_;
  Duration answer_limit_;
  std::unique_ptr<support::Process> process_;
  std::string last_output_;
  Address address_;
  Hello hello_;
  std::unique_ptr<Control> control_;
};

}  // namespace eleventh::conformance
