#pragma once

#include <exception>
#include <memory>
#include <span>
#include <string>

#include "http/body_budget.h"

namespace eleventh::detail {

class Connection;
class RequestParser;

// One request's body, which stays in the socket until a step asks for it.
class BodyReader {
 public:
  // `head` has parsed the request's head, which has left the connection's input. Throws StatusError if
  // the chunks that came with it are to be refused.
  BodyReader(Connection& connection, RequestParser&& head);
  ~BodyReader();

  // These two may be called by any of the request's threads. They park, and are cancellation points.
  // Fills in the request's body, once. Throws StatusError, and the same again if it is called again.
  void read();
  // Once for each request: room for what read_json() builds.
  void claim_for_json(size_t bytes);

  // The rest is for the connection's thread.
  // A client that waits for leave to send may or may not send after a response, so its connection ends.
  void before_response();
  // Takes what was not asked for out of the way of the next request, or else ends the connection.
  void discard();

 private:
  enum class Mode { keep, discard };

  void consume(Mode mode);
  void consume_sized(Mode mode);
  void consume_chunked(Mode mode);
  void parse_chunks();
  void make_room(size_t size);
  void ask_to_continue();
  size_t receive(std::span<char> destination);
  Duration patience() const;

  Connection& connection_;
  std::string& body_;
  const size_t length_;
  bool awaits_continue_;
  std::unique_ptr<RequestParser> chunks_;  // Null unless the body is chunked.
  Mutex mutex_;
  bool consumed_ = false;
  std::exception_ptr failure_;
  Deadline deadline_;
  size_t received_since_deadline_ = 0;
  size_t room_ = BodyBudget::kUncounted;
  BodyBudget::Claim body_claim_;
  BodyBudget::Claim json_claim_;
};

}  // namespace eleventh::detail
