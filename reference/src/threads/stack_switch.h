// Switching between a carrier's stack and a virtual thread's, with what must travel along: the C++ runtime's
// record of exceptions in flight, and the sanitizers' idea of the current stack.
#pragma once

#include <cxxabi.h>

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <cstring>

#if defined(__has_feature)
#define ELEVENTH_HAS_FEATURE(name) __has_feature(name)
#else
#define ELEVENTH_HAS_FEATURE(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || ELEVENTH_HAS_FEATURE(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define ELEVENTH_IF_ASAN(...) __VA_ARGS__
#else
#define ELEVENTH_IF_ASAN(...)
#endif
#if defined(__SANITIZE_THREAD__) || ELEVENTH_HAS_FEATURE(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define ELEVENTH_IF_TSAN(...) __VA_ARGS__
#else
#define ELEVENTH_IF_TSAN(...)
#endif

namespace eleventh::detail {

// Boost's fiber class is not used, because it unwinds with an exception of its own that catch (...) would
// swallow, and it offers no place for the sanitizers' calls.
class StackSwitch {
 public:
  using Transfer = boost::context::detail::transfer_t;

  // `entry` must begin with entered(), and end with leave(true).
  void prepare(char* stack, size_t size, void (*entry)(Transfer)) {
    other_side_ = boost::context::detail::make_fcontext(stack + size, size, entry);
    ELEVENTH_IF_ASAN(stack_ = stack; size_ = size;)
    ELEVENTH_IF_TSAN(fiber_ = __tsan_create_fiber(0); carrier_ = __tsan_get_current_fiber();)
  }

  // On the carrier: runs the thread until it leaves. `exception_record` is the carrier's __cxa_get_globals().
  // The record is per OS thread, so without the swap two threads parked in handlers would trade exceptions.
  [[gnu::always_inline]] void enter(void* exception_record, void* argument) {
    static constexpr ExceptionRecord kNone{};
    std::memcpy(exception_record, &exceptions_, sizeof exceptions_);
    ELEVENTH_IF_ASAN(void* fake_stack = nullptr; __sanitizer_start_switch_fiber(&fake_stack, stack_, size_);)
    ELEVENTH_IF_TSAN(__tsan_switch_to_fiber(fiber_, 0);)
    const Transfer back = boost::context::detail::jump_fcontext(other_side_, argument);
    other_side_ = back.fctx;
    ELEVENTH_IF_ASAN(__sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);)
    std::memcpy(&exceptions_, exception_record, sizeof exceptions_);
    std::memcpy(exception_record, &kNone, sizeof kNone);
  }

  // On the thread.
  [[gnu::always_inline]] void entered(Transfer from) {
    other_side_ = from.fctx;
    ELEVENTH_IF_ASAN(__sanitizer_finish_switch_fiber(fake_stack_, &carrier_stack_, &carrier_size_);)
  }

  // On the thread: back to the carrier.
  [[gnu::always_inline]] void leave([[maybe_unused]] bool for_good) {
    const auto carrier = other_side_;
    ELEVENTH_IF_ASAN(
        __sanitizer_start_switch_fiber(for_good ? nullptr : &fake_stack_, carrier_stack_, carrier_size_);)
    ELEVENTH_IF_TSAN(__tsan_switch_to_fiber(carrier_, 0);)
    entered(boost::context::detail::jump_fcontext(carrier, nullptr));
  }

  // On the carrier: the lowest address that the thread was using when it left.
  const char* stack_pointer() const { return static_cast<const char*>(other_side_); }

  // On the carrier, after the thread has left for good.
  void retire() {
    ELEVENTH_IF_ASAN(auto* last = static_cast<char*>(other_side_);
                     ASAN_UNPOISON_MEMORY_REGION(last, stack_ + size_ - last);)
    ELEVENTH_IF_TSAN(__tsan_destroy_fiber(fiber_);)
  }

 private:
  // The Itanium ABI's __cxa_eh_globals.
  struct ExceptionRecord {
    void* caught;
    unsigned int uncaught;
  };

  boost::context::detail::fcontext_t other_side_ = nullptr;
  ExceptionRecord exceptions_{};
  ELEVENTH_IF_ASAN(char* stack_ = nullptr; size_t size_ = 0; void* fake_stack_ = nullptr;)
  ELEVENTH_IF_ASAN(const void* carrier_stack_ = nullptr; size_t carrier_size_ = 0;)
  ELEVENTH_IF_TSAN(void* fiber_ = nullptr; void* carrier_ = nullptr;)
};

}  // namespace eleventh::detail
