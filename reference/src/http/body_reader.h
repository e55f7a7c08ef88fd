#pragma once

#include <exception>
#include <memory>
#include <span>
#include <string>

#include "eleventh/threads/mutex.h"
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

  // These may be called by any of the request's threads. They park, and are cancellation points. A failure is
  // a StatusError, which every later call throws again.
  // Fills in the request's body, once. Throws std::logic_error after a read_some().
  void read();
  // The next piece, valid until the next call; empty at the end.
  std::string_view read_some();
  // Makes read_some() start over, if read() has kept it all.
  void rewind();
  // Leaves nothing in the socket: as read(), but what is left after a read_some() is dropped.
  void read_to_end();
  // Once for each request: room for what read_json() builds.
  void claim_for_json(size_t bytes);

  // The rest is for the connection's thread.
  // Before any step, in place of the server's limit.
  void set_limit(size_t limit) { limit_ = limit; }
  // Throws a 413 if the body is known to be too large.
  void check_limit() const;
  // A client that waits for leave to send may or may not send after a response, so its connection ends.
  void before_response();
  // Takes what was not asked for out of the way of the next request, or else ends the connection.
  void discard();

 private:
  enum class Use { none, whole, pieces };

  template <class Step>
  void remembering_failure(const Step& step);
  uint64_t announced_size() const;
  bool is_worth_discarding() const;
  bool has_all_arrived() const;
  void read_sized();
  void read_chunked();
  std::string_view next_piece();
  void parse_chunks();
  void make_room(size_t size);
  void ask_to_continue();
  size_t receive(std::span<char> destination);
  Duration patience() const;

  Connection& connection_;
  std::string& body_;  // The whole body, or the last piece.
  size_t limit_;
  size_t left_;  // Of a body with a length.
  const size_t length_;
  bool awaits_continue_;
  std::unique_ptr<RequestParser> chunks_;  // Null unless the body is chunked.
  Mutex mutex_;
  Use use_ = Use::none;
  size_t handed_out_ = 0;  // Of body_, by read_some().
  std::exception_ptr failure_;
  Duration time_left_;  // Only the waits for the client use it up.
  size_t received_in_step_ = 0;
  size_t room_ = BodyBudget::kUncounted;
  BodyBudget::Claim body_claim_;
  BodyBudget::Claim json_claim_;
};

}  // namespace eleventh::detail
