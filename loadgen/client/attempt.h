#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loadgen/client/exchange.h"
#include "loadgen/client/identity.h"
#include "loadgen/client/observation.h"
#include "loadgen/scenario/scenario.h"

namespace eleventh::loadgen {

// One user's attempt at one step. It is told what arrives, judges that against the step, takes the
// step's captures and writes the observations. It does no I/O, and ignores all once it has ended.
class Attempt {
 public:
  enum class State : std::uint8_t { kUnderWay, kRedirected, kSucceeded, kFailed };

  struct Subject {
    UserId user = 0;
    int step = 0;
    bool measured = true;
    bool quotes_reply = true;
  };

  // All that it is given must outlive it.
  Attempt(const ScenarioStep& step, const Subject& subject, Identity& identity,
          std::vector<Observation>& log);

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool measured() const { return subject_.measured; }
  [[nodiscard]] bool has_data() const { return events_ > 0; }
  [[nodiscard]] bool has_error_status() const { return head_.status != 0 && !accepts(head_.status); }
  [[nodiscard]] bool reads_content() const;

  Observation& observe(Observation::Kind kind);

  // One of these comes first. on_request() comes again after each redirect.
  void on_request(std::shared_ptr<const Message> request);
  void on_open_stream(std::shared_ptr<const Message> request, int status);

  void on_field(std::string_view name, std::string_view value);
  void on_head(const ReplyHead& head);
  void on_body(std::string_view bytes);
  void on_event(const Event& event);
  void on_filler(std::size_t size);
  void on_finish(const std::optional<Fault>& fault, std::string_view servers_words);

  // Ends a setup step that waits for nothing more on its stream.
  void succeed_unless_waiting();

  void fail(const Fault& fault, std::string_view reply = "");

 private:
  [[nodiscard]] bool accepts(int status) const;
  [[nodiscard]] bool follows_redirect() const;
  [[nodiscard]] bool matches(std::string_view content) const;
  bool refused_by(std::string_view content);  // If so, the attempt has failed.
  void keep(std::string_view content);
  void search_body();
  void on_data(std::size_t size, std::uint64_t digest);
  void capture_from(std::string_view content);
  void on_end();
  void succeed();

  const ScenarioStep* step_;
  Subject subject_;
  Identity* identity_;
  std::vector<Observation>* log_;
  std::shared_ptr<const Message> request_;
  std::vector<const Capture*> uncaptured_;
  ReplyHead head_;
  std::string kept_;  // The body, where it is needed, or the latest event that did not count.
  std::uint64_t events_ = 0;
  State state_ = State::kUnderWay;
  bool ends_in_error_ = false;
};

}  // namespace eleventh::loadgen
