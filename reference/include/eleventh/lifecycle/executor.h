// A step of a context's work, as an object in a queue. For requests, see Executor in http/exchange.h.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace eleventh {

template <class ContextType>
class ExecutorQueue;

template <class ContextType>
class BasicExecutor {
 public:
  virtual ~BasicExecutor() = default;

  virtual void execute(ContextType& context) = 0;
  // Runs once, after an execute() that called cancel() has returned.
  virtual void on_cancel(ContextType& /*context*/) {}

 protected:
  // Interrupts nothing. When execute() returns, the rest of the queue is dropped.
  void cancel() { cancelled_ = true; }

 private:
  friend class ExecutorQueue<ContextType>;
  bool cancelled_ = false;
};

// Executors live as long as their queue, so a close task may refer to one.
template <class ContextType>
class ExecutorQueue {
 public:
  void add(std::unique_ptr<BasicExecutor<ContextType>> executor) {
    executors_.push_back(std::move(executor));
  }
  bool has_next() const { return !cancelled_ && next_ < executors_.size(); }

  void run_next(ContextType& context) {
    BasicExecutor<ContextType>& executor = *executors_[next_++];
    executor.execute(context);
    cancelled_ = executor.cancelled_;
    if (cancelled_) executor.on_cancel(context);
  }

 private:
  std::vector<std::unique_ptr<BasicExecutor<ContextType>>> executors_;
  size_t next_ = 0;
  bool cancelled_ = false;
};

}  // namespace eleventh
