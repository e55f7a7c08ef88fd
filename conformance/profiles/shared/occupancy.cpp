#include "conformance/profiles/shared/occupancy.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace eleventh::conformance {
namespace {

std::string user_id(int number) { return fmt::format("u{}", number); }

}  // namespace

Case generate_occupancy(Random& random, int size, const std::function<void(json::object&)>& vary) {
  Objects moves;
  const auto arrive = [&](int count) {
    moves.push_back({{"arrive", count}, {"throws", random.percent(50)}});
    vary(moves.back());
  };
  for (int missing = size + random.between(1, 2); missing > 0;) {
    const int count = random.between(1, missing);
    arrive(count);
    missing -= count;
  }
  moves.push_back({{"probe", 1}});
  for (int left = random.between(2, 5); left > 0; --left) {
    if (random.percent(65)) {
      moves.push_back({{"release", random.between(1, size)}});
    } else {
      arrive(random.between(1, 2));
    }
  }
  return {{"size", size}, {"moves", array_of(std::move(moves))}};
}

void Occupancy::play(json::object settings, Objects more_routes) {
  static const json::object kRefill;
  auto routes = std::move(more_routes);
  int users = 0;
  const auto add_route = [&](std::string_view id, const json::object& arrival) {
    Objects held{wait_at("hold")};
    if (flag_at(arrival, "throws")) {
      held.push_back(throw_error());
    }
    routes.push_back(route(id, claim(arrival, step("held", std::move(held)))));
  };
  for (const auto& move : list_at(input_, "moves")) {
    if (move.as_object().contains("arrive")) {
      add_route(user_id(users + 1), move.as_object());
      users += count_at(move.as_object(), "arrive");
    }
  }
  add_route(user_id(users + 1), kRefill);
  scene_.emplace(trial_, app_of(std::move(routes), std::move(settings)));

  int probes = 0;
  for (const auto& each : list_at(input_, "moves")) {
    const auto& move = each.as_object();
    const auto holding = holders();
    if (move.contains("arrive")) {
      arrive(move, count_at(move, "arrive"));
      settle(/*watch=*/true);
    } else if (move.contains("release") && !holding.empty()) {
      release(holding[(count_at(move, "release") - 1) % holding.size()]);
      settle(/*watch=*/true);
    } else if (move.contains("probe") && std::cmp_equal(holding.size(), size_)) {
      probe(fmt::format("p{}", ++probes));
    }
  }
  while (!present_.empty()) {
    release(holders().front());
    settle(/*watch=*/false);
  }
  arrive(kRefill, size_);
  settle(/*watch=*/false);
}

Occupancy::Users Occupancy::holders() const {
  Users holding;
  std::ranges::copy_if(present_, std::back_inserter(holding),
                       [&](const User& user) { return scene_->find(user.id, "waiting") != nullptr; });
  return holding;
}

bool Occupancy::left_with(std::string_view flag) const {
  return std::ranges::any_of(gone_, [&](const User& user) { return flag_at(*user.arrival, flag); });
}

// Those who arrive together share the route of the first, and race for the slots.
void Occupancy::arrive(const json::object& arrival, int count) {
  const auto first = user_id(arrivals_ + 1);
  for (int nth = 0; nth < count; ++nth) {
    present_.push_back({user_id(++arrivals_), &arrival});
    scene_->get(present_.back().id, first);
  }
  trial_.note(count == 1 ? first + " arrives" : fmt::format("{} to {} arrive", first, present_.back().id));
  handed_over_ = false;
  for (const auto& user : Users(present_.end() - count, present_.end())) {
    Trial::assume(scene_->await(user.id, "enter") != nullptr);
    arrived(user);
  }
}

void Occupancy::release(const User& user) {
  handed_over_ = has_waiters();
  trial_.note(user.id + (flag_at(*user.arrival, "throws") ? " throws" : " leaves"));
  scene_->open(user.id, "hold");
  Trial::assume(scene_->await([&] { return scene_->find(user.id, "leave", "held") != nullptr; }));
  gone_.push_back(user);
  std::erase_if(present_, [&](const User& each) { return each.id == user.id; });
}

void Occupancy::settle(bool watch) {
  const auto due = std::min<std::size_t>(size_, present_.size());
  const auto refused = [&] {
    return std::ranges::find_if(present_, [&](const User& user) {
      return std::ranges::any_of(scene_->events(),
                                 [&](const Event& event) { return event.request == user.id && event.threw; });
    });
  };
  scene_->await([&] { return holders().size() >= due || refused() != present_.end(); });
  if (watch && has_waiters()) {
    scene_->watch(trial_.timing().quiet());
  }
  const auto state = [&](std::size_t holding) {
    return fmt::format("  {} served, {} waiting", holding, present_.size() - holding);
  };
  if (const auto user = refused(); user != present_.end()) {
    trial_.require(false, blame_refusal(), state(due), "  " + user->id + " got an exception");
  }
  const auto holding = holders().size();
  trial_.require(holding == due, holding < due ? blame_idle_slot() : blame_excess(), state(due),
                 state(holding));
  settled();
}

}  // namespace eleventh::conformance
