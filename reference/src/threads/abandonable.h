#pragma once

#include <pthread.h>

#include <memory>
#include <thread>

#include "eleventh/threads/event.h"

namespace eleventh::detail {

// For a foreign call that can block without limit: runs `work`, which must own all that it uses and not
// throw, on an OS thread that nobody has to wait for. The event is set when it has ended. Throws
// std::system_error.
template <class Work>
std::shared_ptr<Event> start_abandonable(Work work) {
  auto ended = std::make_shared<Event>();
  std::thread([ended, work = std::move(work)] {
    pthread_setname_np(pthread_self(), "11th-blocking");
    work();
    ended->set();
  }).detach();
  return ended;
}

}  // namespace eleventh::detail
