// parked_threads COUNT [STACK_KIB [THREAD_LOCAL_KIB]]
//
// Parks that many threads, each that deep in its stack and owning a thread-local of that size. It prints
// "idle", "parked" and "ended", and waits for a line after each, so that its memory can be read from outside.
#include <alloca.h>

#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "eleventh/threads/event.h"
#include "eleventh/threads/runtime.h"
#include "eleventh/threads/semaphore.h"
#include "eleventh/threads/thread_local.h"
#include "eleventh/threads/virtual_thread.h"

namespace {

void pause_at(const char* stage) {
  std::cout << stage << '\n' << std::flush;
  std::string line;
  std::getline(std::cin, line);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace eleventh;
  const auto number = [&](int index) { return index < argc ? std::stoul(argv[index]) : 0; };
  const size_t count = number(1);
  const size_t stack_bytes = number(2) << 10;
  const size_t local_bytes = number(3) << 10;

  const ThreadLocal<std::vector<char>> local;
  Semaphore arrived(0);
  Event released;
  const Runtime runtime;
  const auto park = [&] {
    if (local_bytes > 0) local.get().assign(local_bytes, 1);
    // Volatile, or the compiler would drop writes that nothing reads.
    for (volatile char& byte : std::span(static_cast<char*>(alloca(stack_bytes)), stack_bytes)) byte = 1;
    arrived.release();
    released.wait();
    arrived.release();
  };
  const auto await_all = [&] {
    for (size_t i = 0; i < count; ++i) arrived.acquire();
  };

  pause_at("idle");
  for (size_t i = 0; i < count; ++i) spawn({}, [&park] { park(); });
  await_all();
  pause_at("parked");
  released.set();
  await_all();
  pause_at("ended");
}
