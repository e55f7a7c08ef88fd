#include "loadgen/tests/simulation/generators.h"

#include <rapidcheck.h>

#include <algorithm>
#include <cmath>

namespace eleventh::loadgen::simulation {
namespace {

// Each of these picks a value inside rc::gen::exec, and shrinks towards its first choice.

int between(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

bool one_in(int chances) { return between(1, chances) == chances; }

// Each factor of ten is as likely as the next.
double spread(double least, double most) {
  constexpr int kSteps = 1000;
  return least * std::pow(most / least, static_cast<double>(between(0, kSteps)) / kSteps);
}

int count_between(int least, int most) { return static_cast<int>(std::lround(spread(least, most))); }

Distribution time_between(Duration least, Duration most) {
  return {static_cast<Distribution::Kind>(between(0, 4)),
          from_seconds(spread(to_seconds(least), to_seconds(most)))};
}

void choose_stream(Model& model) {
  model.stream = true;
  model.greeting = static_cast<Greeting>(between(0, 2));
  model.work = time_between(1ms, 700ms);
  if (one_in(8)) {
    return;  // It goes quiet.
  }
  model.gap = time_between(40ms, 2s);
  model.shared_clock = one_in(6);
  model.notices_late = one_in(2) && model.gap.mean < 1s;
  if (one_in(4)) {
    model.events = std::max(static_cast<int>(spread(3, 15) / to_seconds(model.gap.mean)), 6);
  }
}

void choose_waiting(Model& model) {
  if (one_in(3)) {
    model.gives_up = one_in(2) ? 0s : from_seconds(spread(0.2, 10));
  }
}

void choose_fault(Model& model) {
  switch (model.fault) {
    case Fault::kHeldSlot:
      choose_stream(model);
      choose_waiting(model);
      model.instances = one_in(5) ? between(2, 4) : 1;
      model.random_balancing = one_in(2);
      model.slots = count_between(1, model.max * 3 / 4 / model.instances);
      model.pings_waiters =
          model.greeting != Greeting::kNone && model.gap.mean > 0s && model.gap.mean < 200ms && one_in(2);
      break;
    case Fault::kReplySlot:
      choose_waiting(model);
      model.work = time_between(15ms, 700ms);
      model.slots = count_between(1, model.max / 2);
      break;
    case Fault::kBorrowedSlot:
      model.stream = true;
      model.greeting = static_cast<Greeting>(between(0, 2));
      model.work = time_between(20ms, 200ms);
      model.gap = one_in(2) ? Distribution{.mean = from_seconds(spread(0.1, 5) * to_seconds(model.work.mean))}
                            : Distribution{};
      model.notices_late = one_in(2);
      model.slots = count_between(
          1, std::max(static_cast<int>(
                          model.max *
                          (to_seconds(model.work.mean) / to_seconds(model.work.mean + model.gap.mean)) / 2),
                      1));
      break;
    case Fault::kLeak:
      choose_waiting(model);
      model.work = time_between(1ms, 300ms);
      model.slots = count_between(2, std::min(model.max / 2, 200));
      break;
    case Fault::kDeadlock:
      model.work = {one_in(2) ? Distribution::Kind::kUniform : Distribution::Kind::kConstant,
                    from_seconds(spread(0.015, 0.15))};
      model.slots = count_between(2, 50);
      if (one_in(3)) {
        model.gives_up = from_seconds(spread(0.5, 10));
      }
      break;
    case Fault::kRateLimit:
      model.per_second = spread(1, 30);
      model.slots = count_between(1, 20);
      [[fallthrough]];
    case Fault::kNone:
      if (one_in(2)) {
        choose_stream(model);
      } else {
        model.work = time_between(1ms, model.fault == Fault::kNone ? 2s : 200ms);
      }
      break;
  }
}

}  // namespace

rc::Gen<Model> any_model() {
  return rc::gen::exec([] {
    using enum Fault;
    Model model{.fault = *rc::gen::weightedElement<Fault>({{6, kNone},
                                                           {6, kHeldSlot},
                                                           {3, kReplySlot},
                                                           {2, kBorrowedSlot},
                                                           {1, kLeak},
                                                           {1, kDeadlock},
                                                           {1, kRateLimit}})};
    model.max = *rc::gen::element(128, 256, 1024);
    model.seed = *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()));
    choose_fault(model);
    model.jitter = one_in(2) ? std::min(from_seconds(spread(0.0001, 0.005)), model.work.mean / 50) : 0s;
    model.pause = one_in(4) ? from_seconds(spread(0.05, 3)) : 0s;
    model.stray_errors = one_in(8) ? spread(0.001, 0.05) : 0;
    return model;
  });
}

}  // namespace eleventh::loadgen::simulation
