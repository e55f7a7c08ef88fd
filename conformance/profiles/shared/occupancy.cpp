#include "conformance/profiles/shared/occupancy.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace eleventh::conformance {
namespace {

std::string user_id(int number) { return fmt::format("u{}", number); }

}  // namespace

CaseGenerator generator_of(OccupancyModel model) {
  constexpr int kMostMoves = 22;
  constexpr int kLargestCrowd = 20;
  const auto has_room = [](const ModelState& state) { return state.present <= state.size + 2; };
  const auto is_full = [](const ModelState& state) { return state.present >= state.size; };
  const auto arrival = [vary = model.vary, places = model.places](const ModelState& state) {
    json::object move{{"arrive", draw::between(1, draw::percent(8) ? kLargestCrowd : state.size + 1)},
                      {"throws", draw::percent(35)},
                      {"with_status", draw::percent(40)}};
    move["place"] = draw::pick(places);
    vary(move);
    return move;
  };
  std::vector<CommandKind> kinds{
      {"arrive", 8, has_room, arrival,
       [](ModelState& state, const json::object& move) { state.present += number_at(move, "arrive"); }},
      {"release", 5, someone_is_present,
       [](const ModelState& state) { return json::object{{"release", draw::between(1, state.size)}}; },
       one_leaves},
      {"release_all", 1, is_full, [](const ModelState&) { return json::object{{"release_all", 1}}; },
       [](ModelState& state, const json::object&) { state.present -= state.size; }},
      {"probe", 3, is_full, [](const ModelState&) { return json::object{{"probe", 1}}; }, changes_nothing}};
  if (model.clients_depart) {
    const auto departure = [](const ModelState& state) {
      return json::object{{"depart", draw::between(1, state.present)}, {"reset", draw::percent(50)}};
    };
    kinds.push_back({"depart", 3, someone_is_present, departure, one_leaves});
  }
  kinds.insert(kinds.end(), model.more_kinds.begin(), model.more_kinds.end());
  return generator_of(StatefulModel{model.draw_settings, "moves", kMostMoves, std::move(kinds)});
}

// The step that takes the slot is always called "claim".
json::object Occupancy::block_of(const json::object& arrival, int group) {
  Objects held{wait_at("hold")};
  if (flag_at(arrival, "throws")) held.push_back(throw_error());
  if (flag_at(arrival, "throws") && flag_at(arrival, "with_status")) held.back()["status"] = 409;
  auto actions = claim(arrival, group, step("held", std::move(held)));
  const auto place = text_at(arrival, "place");
  Objects items;
  if (place == "before" || place == "after" || place == "error") {
    items = {hook(place, "claim", std::move(actions)),
             route("go", place == "error" ? Objects{throw_error()} : Objects{})};
  } else if (place == "close") {
    items = {route("go", {around("on_close", step("claim", std::move(actions)))})};
  } else if (place == "task") {
    items = {route("go", {action("group", {{"steps", array_of({step("claim", std::move(actions))})}})})};
  } else {
    items = {route("go", std::move(actions))};
    items.back()["id"] = "claim";
  }
  return {{"kind", "block"}, {"path", "/" + user_id(group)}, {"items", array_of(std::move(items))}};
}

void Occupancy::play(json::object settings, Objects more_routes) {
  static const json::object kRefill;
  auto items = std::move(more_routes);
  int users = 0;
  for (const auto& move : list_at(input_, "moves")) {
    if (!move.as_object().contains("arrive")) continue;
    items.push_back(block_of(move.as_object(), users + 1));
    users += count_at(move.as_object(), "arrive");
  }
  items.push_back(block_of(kRefill, users + 1));
  if (!trial_.lacks("on_complete")) items.push_back(hook("on_complete", "complete"));
  deployment_.emplace(trial_, app_of(std::move(items), std::move(settings)));

  for (const auto& move : list_at(input_, "moves")) play_move(move.as_object());
  while (!present_.empty()) {
    release({holders().front()});
    settle(/*watch=*/false);
  }
  require_finalizers();
  emptied();
  arrive(kRefill, size_ + 1);
  settle(/*watch=*/true);
}

void Occupancy::play_move(const json::object& move) {
  const auto holding = holders();
  if (move.contains("arrive")) {
    arrive(move, count_at(move, "arrive"));
  } else if (move.contains("release") && !holding.empty()) {
    release({holding[(count_at(move, "release") - 1) % holding.size()]});
  } else if (move.contains("release_all")) {
    release(holding);
  } else if (move.contains("depart") && !present_.empty()) {
    // From the newest, who are the likeliest to be waiting.
    depart(present_.rbegin()[(count_at(move, "depart") - 1) % std::ssize(present_)], flag_at(move, "reset"));
  } else if (move.contains("probe")) {
    if (std::cmp_equal(holding.size(), size_)) probe(fmt::format("p{}", ++probes_));
    return;
  } else {
    play_own_move(move);
  }
  settle(/*watch=*/true);
}

Occupancy::Users Occupancy::holders() const {
  Users holding;
  std::ranges::copy_if(present_, std::back_inserter(holding),
                       [&](const User& user) { return deployment_->find(user.id, "waiting") != nullptr; });
  return holding;
}

bool Occupancy::left_with(std::string_view flag) const {
  return std::ranges::any_of(gone_, [&](const User& user) { return flag_at(*user.arrival, flag); });
}

// Those who arrive together share the route of the first, and race for the slots.
void Occupancy::arrive(const json::object& arrival, int count) {
  const int group = arrivals_ + 1;
  for (int nth = 0; nth < count; ++nth) {
    present_.push_back({user_id(++arrivals_), &arrival, group});
    deployment_->get(present_.back().id, user_id(group) + "/go");
  }
  trial_.note(count == 1 ? user_id(group) + " arrives"
                         : fmt::format("{} to {} arrive", user_id(group), present_.back().id));
  handed_over_ = false;
  for (const auto& user : Users(present_.end() - count, present_.end())) {
    Trial::assume(deployment_->await(user.id, "enter", "claim") != nullptr);
    arrived(user);
  }
}

void Occupancy::release(const Users& users) {
  handed_over_ = has_waiters();
  for (const auto& user : users) {
    trial_.note(user.id + (flag_at(*user.arrival, "throws") ? " throws" : " leaves"));
    deployment_->open(user.id, "hold");
  }
  for (const auto& user : users) {
    Trial::assume(deployment_->await([&] { return deployment_->find(user.id, "leave", "held") != nullptr; }));
    gone_.push_back(user);
    std::erase_if(present_, [&](const User& each) { return each.id == user.id; });
    if (deployment_->await(user.id, "end") == nullptr)
      trial_.require(false, blame_idle_slot(), "  and its request ends", "  it hangs");
  }
}

// The runtime may drop such a user or serve it. Its gate is open, so either way it keeps no slot.
void Occupancy::depart(User user, bool reset) {
  handed_over_ = has_waiters();
  trial_.note(fmt::format("the client of {} leaves", user.id));
  deployment_->client(user.id).socket().close(reset);
  deployment_->watch(trial_.timing().quiet());
  deployment_->open(user.id, "hold");
  std::erase_if(present_, [&](const User& each) { return each.id == user.id; });
  user.departed = true;
  gone_.push_back(std::move(user));
}

void Occupancy::settle(bool watch) {
  const auto due = std::min<std::size_t>(size_, present_.size());
  const auto refused = [&] {
    return std::ranges::find_if(present_, [&](const User& user) {
      const auto* left = deployment_->find(user.id, "leave", "claim");
      return left != nullptr && left->threw;
    });
  };
  deployment_->await([&] { return holders().size() >= due || refused() != present_.end(); });
  if (watch && has_waiters()) {
    deployment_->watch(trial_.timing().quiet());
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

void Occupancy::require_finalizers() {
  for (const auto& user : gone_) {
    if (deployment_->await(user.id, "end") == nullptr)
      trial_.require(false, blame_idle_slot(), user.id + "'s request ends", "it hangs");
    if (trial_.lacks("on_complete") || deployment_->find(user.id, "enter", "complete") != nullptr) continue;
    const auto* left = deployment_->find(user.id, "leave", "claim");
    const bool threw = left != nullptr && left->threw;
    const auto place = text_at(*user.arrival, "place");
    Blame blame{{}, "HOOK-5", "skipped"};
    if (user.departed) blame.suspects.emplace_back("FIN-3");
    if (threw && place == "after") blame.suspects.emplace_back("FIN-4");
    if (threw || place == "error") blame.suspects.emplace_back("FIN-1");
    trial_.require(false, blame, user.id + " has run onComplete", "it has not");
  }
}

}  // namespace eleventh::conformance
