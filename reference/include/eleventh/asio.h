// Any Asio operation, and so any library built on Asio, in blocking style.
//
//   boost::asio::ip::tcp::socket socket(asio_executor());
//   socket.async_connect(endpoint, blocking);
//   size_t size = socket.async_read_some(buffer, blocking.within(2s));
//
// Operations start and make progress on one platform thread, which the first use starts. So threads may share
// an I/O object as the handlers of one strand may. Its other members run on their caller's thread: call them
// while it has no operation under way, or through asio::post(asio_executor(), ...).
#pragma once

#include <atomic>
#include <boost/asio/async_result.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/system/system_error.hpp>
#include <exception>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include "eleventh/threads/task.h"
#include "eleventh/threads/this_thread.h"
#include "eleventh/threads/wait_queue.h"

namespace eleventh {

using AsioExecutor = boost::asio::io_context::executor_type;

// Thread-safe, and valid until the process ends. What a handler of your own throws is logged.
AsioExecutor asio_executor();

// The completion token. The call parks, and returns the operation's results without the leading error code or
// exception, which is thrown.
//
// It is a cancellation point. A cancellation or the deadline asks the operation to end, with Asio's terminal
// cancellation, and the call then throws Cancelled or TimedOut. An operation that succeeds meanwhile returns
// its result, and one that cannot be cancelled is waited for.
struct Blocking {
  [[nodiscard]] Blocking until(Deadline when) const { return {when, awaited}; }
  [[nodiscard]] Blocking within(Duration timeout) const { return until(deadline_after(timeout)); }
  // What a thread dump says that the thread waits for.
  [[nodiscard]] Blocking waiting_for(const char* what) const { return {deadline, what}; }

  Deadline deadline = kNever;
  const char* awaited = "an Asio operation";
};

inline constexpr Blocking blocking;

namespace detail {

// What a parked thread and its operation share.
class AsioWait : public std::enable_shared_from_this<AsioWait> {
 public:
  // Runs `start` on Asio's thread, and parks until that has called finish(). Rethrows what `start` threw.
  void run(const Blocking& token, Task start);
  // For an operation that has failed: throws Cancelled or TimedOut if it was asked to end.
  void throw_if_interrupted() const;

  // These are for Asio's thread.
  void finish() noexcept;
  boost::asio::cancellation_slot cancellation_slot() { return cancellation_.slot(); }

 private:
  bool wait_until(Deadline deadline, const char* awaited);
  void interrupt_and_wait(const char* awaited);

  std::exception_ptr interruption_;
  std::exception_ptr failure_to_start_;
  boost::asio::cancellation_signal cancellation_;
  std::atomic<bool> finishing_ = false;
  SpinLock mutex_;
  WaitQueue waiter_;
  bool finished_ = false;
};

// The wait ends with the handler, whether or not it was called.
template <class Results>
class BlockingHandler {
 public:
  using executor_type = AsioExecutor;
  using cancellation_slot_type = boost::asio::cancellation_slot;

  BlockingHandler(AsioWait& wait, std::optional<Results>& results)
      : wait_(&wait), slot_(wait.cancellation_slot()), results_(&results) {}

  executor_type get_executor() const noexcept { return asio_executor(); }
  cancellation_slot_type get_cancellation_slot() const noexcept { return slot_; }

  template <class... Values>
  void operator()(Values&&... values) {
    results_->emplace(std::forward<Values>(values)...);
    wait_.reset();
  }

 private:
  struct Finish {
    void operator()(AsioWait* wait) const { wait->finish(); }
  };

  std::unique_ptr<AsioWait, Finish> wait_;
  cancellation_slot_type slot_;
  std::optional<Results>* results_;
};

template <class... Values>
auto as_one_value(Values... values) {
  if constexpr (sizeof...(Values) == 1) {
    return std::get<0>(std::tuple<Values...>(std::move(values)...));
  } else if constexpr (sizeof...(Values) > 1) {
    return std::tuple<Values...>(std::move(values)...);
  }
}

inline void result_of(const AsioWait& /*wait*/) {}

template <class First, class... Rest>
auto result_of(const AsioWait& wait, First first, Rest... rest) {
  if constexpr (std::same_as<First, boost::system::error_code>) {
    if (first) wait.throw_if_interrupted();
    if (first) throw boost::system::system_error(first);
    return as_one_value(std::move(rest)...);
  } else if constexpr (std::same_as<First, std::exception_ptr>) {
    if (first) wait.throw_if_interrupted();
    if (first) std::rethrow_exception(std::move(first));
    return as_one_value(std::move(rest)...);
  } else {
    return as_one_value(std::move(first), std::move(rest)...);
  }
}

}  // namespace detail
}  // namespace eleventh

template <class Return, class... Values>
class boost::asio::async_result<eleventh::Blocking, Return(Values...)> {
  using AsioWait = eleventh::detail::AsioWait;
  using Results = std::tuple<std::decay_t<Values>...>;

 public:
  using return_type = decltype(eleventh::detail::result_of(std::declval<const AsioWait&>(),
                                                           std::declval<std::decay_t<Values>>()...));

  template <class Initiation, class... Arguments>
  static return_type initiate(Initiation&& initiation, eleventh::Blocking token, Arguments&&... arguments) {
    const auto wait = std::make_shared<AsioWait>();
    std::optional<Results> results;
    wait->run(token, [&] {
      std::forward<Initiation>(initiation)(eleventh::detail::BlockingHandler<Results>(*wait, results),
                                           std::forward<Arguments>(arguments)...);
    });
    if (!results) throw boost::system::system_error(boost::asio::error::operation_aborted);
    return std::apply(
        [&](auto&... values) { return eleventh::detail::result_of(*wait, std::move(values)...); }, *results);
  }
};
