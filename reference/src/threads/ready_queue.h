#pragma once

#include "threads/fiber.h"

namespace eleventh::detail {

// First in, first out, linked through the fibers themselves. A fiber is in one at most.
class ReadyQueue {
 public:
  ReadyQueue() = default;
  ReadyQueue(const ReadyQueue&) = delete;
  ReadyQueue& operator=(const ReadyQueue&) = delete;

  bool empty() const { return first_ == nullptr; }
  Fiber* first() const { return first_; }

  void push(Fiber& fiber) {
    fiber.next_ready = nullptr;
    *std::exchange(end_, &fiber.next_ready) = &fiber;
  }

  Fiber& pop() {
    Fiber& fiber = *std::exchange(first_, first_->next_ready);
    if (empty()) end_ = &first_;
    return fiber;
  }

  void take_all(ReadyQueue& other) {
    if (other.empty()) return;
    *end_ = std::exchange(other.first_, nullptr);
    end_ = std::exchange(other.end_, &other.first_);
  }

 private:
  Fiber* first_ = nullptr;
  Fiber** end_ = &first_;
};

}  // namespace eleventh::detail
