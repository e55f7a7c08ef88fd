#include "conformance/subject/subject.h"

#include <fmt/format.h>

#include <boost/url/parse.hpp>
#include <csignal>
#include <system_error>
#include <utility>

#include "conformance/base/errors.h"
#include "conformance/base/interrupt.h"
#include "conformance/base/text.h"
#include "support/process.h"

namespace eleventh::conformance {

Subject::Subject(Timing timing) : timing_(timing), answer_limit_(timing.answer()) {}

Subject::~Subject() = default;

void Subject::start(const std::vector<std::string>& command) {
  try {
    process_ = std::make_unique<support::Process>(command);
  } catch (const std::system_error& error) {
    throw NoJudgement(error.what());
  }
  const auto started = Clock::now();
  while (since(started) < timing_.start()) {
    stop_if_interrupted();
    const bool exited = process_->wait(Duration::zero()).has_value();
    const auto line = process_->read_line(Duration(100));
    if (!line && exited) {
      throw NoJudgement("the subject exited before it announced itself");
    }
    if (auto hello = line ? parse_announcement(*line) : std::nullopt) {
      hello_ = std::move(*hello);
      address_.port = hello_.port;
      control_ = std::make_unique<Control>(address_);
      return;
    }
    last_output_ = line.value_or(last_output_);
  }
  throw NoJudgement(fmt::format(
      R"(the subject did not announce itself within {} ms. It has to print and flush a line like )"
      R"({{"protocol":1,"port":8080,"profiles":["core"]}})",
      timing_.start().count()));
}

void Subject::attach(const std::string& url) {
  const auto parsed = boost::urls::parse_uri(url);
  if (!parsed || parsed->scheme_id() != boost::urls::scheme::http || parsed->host().empty() ||
      (parsed->has_port() && parsed->port_number() == 0) || parsed->path().size() > 1) {
    throw UsageError(fmt::format("--attach takes http://HOST:PORT, not {}", excerpt(url)));
  }
  address_ = {parsed->host_address(), parsed->has_port() ? parsed->port_number() : 80};
  control_ = std::make_unique<Control>(address_);
  hello_ = parse_hello(call("hello"));
}

json::object Subject::call(std::string_view verb, const json::object& message) {
  return parse_message(exchange(verb, to_text(message)));
}

std::string Subject::exchange(std::string_view verb, std::string_view message) {
  return control_->call(verb, message, answer_limit_ + kLongestPoll);
}

void Subject::signal(int number) { kill(-process_->pid(), number); }

bool Subject::exits_within(Duration limit) { return process_->wait(limit).has_value(); }

std::vector<std::string> Subject::last_words() {
  constexpr std::size_t kTail = 4000;
  std::vector<std::string> words;
  if (!process_) {
    return words;
  }
  // A connection breaks a moment before its process is seen to have ended.
  if (const auto status = process_->wait(Duration(200))) {
    words.push_back(*status > 128 ? fmt::format("(killed by signal {})", *status - 128)
                                  : fmt::format("(exit status {})", *status));
  }
  if (!control_ && !last_output_.empty()) {
    words.push_back("(last line of standard output) " + excerpt(last_output_));
  }
  const auto errors = process_->error_output();
  auto lines = split_lines(std::string_view(errors).substr(errors.size() - std::min(errors.size(), kTail)));
  if (errors.size() > kTail && lines.size() > 1) {
    lines.erase(lines.begin());  // It was cut, perhaps inside a password.
  }
  for (const auto& line : lines) {
    words.push_back(printable(line));
  }
  return words;
}

}  // namespace eleventh::conformance
