#include "conformance/engine/environment.h"

#include <utility>

#include "conformance/subject/database.h"

namespace eleventh::conformance {

Environment::Environment(Target target, Timing timing, std::set<std::string_view> selected)
    : target_(std::move(target)), timing_(timing), selected_(std::move(selected)) {}

Environment::Environment(Environment* first)
    : target_(first->target_), timing_(first->timing_), selected_(first->selected_), first_(first) {}

Environment::~Environment() = default;

Subject& Environment::subject() {
  if (!subject_) {
    subject_ = std::make_unique<Subject>(timing_);
    if (can_launch()) {
      subject_->start(target_.command);
    } else {
      subject_->attach(target_.attach);
    }
  }
  return *subject_;
}

const Hello& Environment::hello() { return hello_ ? *hello_ : hello_.emplace(subject().hello()); }

void Environment::check_alive() {
  if (subject_) subject_->call("hello");
}

Database& Environment::database() {
  const std::lock_guard lock(database_mutex_);
  if (!database_) {
    database_ =
        std::make_unique<Database>(first_ != nullptr ? first_->database().url() : target_.database, timing_);
  }
  return *database_;
}

void Environment::replace_subject() {
  if (can_launch()) subject_.reset();
}

Subject& Environment::launch() {
  auto& subject = *launched_.emplace_back(std::make_unique<Subject>(timing_));
  subject.start(target_.command);
  return subject;
}

Subject& Environment::launch_alone() {
  replace_subject();
  return launch();
}

void Environment::begin_case() {
  in_flight_ = {};
  launched_.clear();
  last_app_.clear();
}

json::object Environment::install(Subject& subject, const json::object& app) {
  last_app_ = to_text(app);
  return parse_message(subject.exchange("app", last_app_));
}

json::object Environment::last_app() const {
  return last_app_.empty() ? json::object() : parse_json(last_app_).as_object();
}

std::vector<std::string> Environment::last_words() {
  if (!launched_.empty()) {
    return launched_.back()->last_words();
  }
  return subject_ ? subject_->last_words() : std::vector<std::string>();
}

}  // namespace eleventh::conformance
