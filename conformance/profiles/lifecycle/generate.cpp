#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>

#include "conformance/profiles/lifecycle/lifecycle.h"
#include "conformance/profiles/lifecycle/plan.h"
#include "conformance/subject/app.h"
#include "conformance/subject/messages.h"

namespace eleventh::conformance::lifecycle {
namespace {

constexpr std::array<std::string_view, 7> kMethods{"GET",   "HEAD",   "POST",   "PUT",
                                                   "PATCH", "DELETE", "OPTIONS"};

// None of these changes which steps are due.
constexpr std::array<std::string_view, 6> kQueries{"?a=1",         "?",          "?next=/a/b&x",
                                                   "?q=%2F%3F%20", "?f=app.css", "?q=%F0%9F%98%80"};
constexpr std::array<std::string_view, 11> kHeaders{
    "Accept: text/event-stream\r\n",
    "Accept: */*\r\nUser-Agent: kube-probe/1.30\r\nX-Requested-With: XMLHttpRequest\r\n",
    "Content-Type: text/plain\r\nX-Request-Id: 1\r\n",
    "Connection: keep-alive\r\nReferer: http://elsewhere.test/\r\n",
    "Accept: application/json\r\n",
    "Cookie: a=1; b=2\r\n",
    "Authorization: Bearer none\r\n",
    "Origin: http://elsewhere.test\r\nAccess-Control-Request-Method: POST\r\n",
    "X-Forwarded-For: 192.0.2.1\r\nX-Forwarded-Proto: https\r\n",
    "Accept: text/html\r\nCache-Control: no-cache\r\n",
    "X-Empty:\r\nx-twice: 1\r\nX-Twice: 2\r\n"};

constexpr const char* kBeyondAscii = " é☃😀";

// Each case draws its own rates first, so that some apps are calm all the way to the last stage
// and others go wrong everywhere.
class Generator {
 public:
  // A `steady` app has no gates, and its clients stay.
  explicit Generator(bool executors, bool steady = false)
      : executors_(executors),
        concurrent_(!steady && draw::percent(8)),
        preflight_(executors && draw::percent(12)),
        leaving_(!steady && draw::percent(10)),
        trouble_(draw::pick({0, 6, 15, 35})),
        cancels_(draw::pick({0, 15, 35})),
        gates_(concurrent_ || leaving_ || (!steady && draw::percent(10)) ? 22 : 0),
        close_tasks_(draw::pick({0, 0, 10, 35})),
        most_hooks_(draw::percent(3) ? draw::pick({6, 6, 12}) : draw::pick({1, 1, 1, 2, 3})),
        depth_(draw::percent(3) ? draw::sized(3, 9) : draw::sized(0, executors ? 1 : 3)),
        shares_paths_(draw::percent(20)) {}

  Generator& with_large_sends() {
    large_sends_ = true;
    trouble_ = 35;
    return *this;
  }

  Case generate() {
    auto items = block_items(0, "");
    for (const auto& [kind, stage] :
         {std::pair("on_request", Stage::kOnRequest), {"on_complete", Stage::kOnComplete}}) {
      if (draw::percent(70)) {
        insert_anywhere(items, make_hook(kind, stage));
      }
    }
    Case made;
    made["app"] = app_of(std::move(items));
    made["requests"] = array_of(requests());
    made["concurrent"] = concurrent_;
    return made;
  }

 private:
  struct Route {
    std::string id;
    std::vector<std::string_view> methods;
    std::string prefix;
    bool shares_path = false;

    bool accepts(std::string_view method) const { return std::ranges::contains(methods, method); }
  };

  void insert_anywhere(Objects& list, json::object item) {
    list.insert(list.begin() + draw::between(0, static_cast<int>(list.size())), std::move(item));
  }

  Objects block_items(int depth, const std::string& prefix) {
    Objects items;
    for (const auto& [kind, stage] :
         {std::pair("before", Stage::kBefore), {"error", Stage::kError}, {"after", Stage::kAfter}}) {
      for (int left = draw::between(0, most_hooks_); left > 0; --left) {
        insert_anywhere(items, make_hook(kind, stage));
      }
    }
    if (depth < depth_) {
      const auto* const path = draw::pick({"/a", "/b"});
      insert_anywhere(items, make_block(prefix, path, depth + 1));
      if (draw::percent(shares_paths_ ? 60 : 25)) {
        insert_anywhere(items, make_block(prefix, draw::pick({path, path, "/ab"}), depth_));
      }
    }
    if (depth == depth_ || draw::percent(15)) {
      insert_anywhere(items, make_route(prefix));
      if (shares_paths_ && draw::percent(40)) insert_anywhere(items, make_route(prefix));
    }
    return items;
  }

  json::object make_block(const std::string& prefix, std::string_view path, int depth) {
    json::object block{{"kind", "block"}, {"path", path}};
    block["items"] = array_of(block_items(depth, prefix + std::string(path)));
    return block;
  }

  json::object make_hook(std::string_view kind, Stage stage) {
    auto made = make_step(stage);
    made["kind"] = kind;
    return made;
  }

  // An earlier route whose path `route` can share. A framework may add HEAD and OPTIONS to either by itself.
  Route* twin_of(const Route& route) {
    const auto is_plain = [](const Route& each) { return !each.accepts("HEAD") && !each.accepts("OPTIONS"); };
    const auto found = std::ranges::find_if(routes_, [&](const Route& other) {
      return other.prefix == route.prefix && !other.shares_path && is_plain(other) && is_plain(route) &&
             std::ranges::find_first_of(other.methods, route.methods) == other.methods.end();
    });
    return found != routes_.end() ? &*found : nullptr;
  }

  json::object make_route(const std::string& prefix) {
    auto made = make_hook("route", Stage::kWork);
    Route route{std::string(text_at(made, "id")), {draw::pick(kMethods)}, prefix};
    const auto second = preflight_ ? "OPTIONS" : draw::pick(kMethods);
    if ((preflight_ || draw::percent(40)) && !route.accepts(second)) {
      route.methods.push_back(second);
    }
    auto* twin = shares_paths_ ? twin_of(route) : nullptr;
    if (twin != nullptr) twin->shares_path = route.shares_path = true;
    made["path"] = "/" + (twin != nullptr ? twin->id : route.id);
    made["methods"] = json::array(route.methods.begin(), route.methods.end());
    if (executors_) {
      Objects own;
      for (int left = draw::percent(4) ? draw::between(4, 20) : draw::sized(0, 3); left > 0; --left) {
        own.push_back(make_step(Stage::kExecutor));
      }
      made["executors"] = array_of(std::move(own));
    }
    routes_.push_back(std::move(route));
    return made;
  }

  json::object make_step(Stage stage, int nesting = 0) {
    const char letter = std::string_view("qbwxceazt").at(static_cast<std::size_t>(stage));
    const auto id = letter + std::to_string(++serials_[letter]);
    auto actions = quiet_actions(id, stage, nesting);
    const bool cancels = stage == Stage::kExecutor && draw::percent(cancels_);
    if (cancels) {
      for (int left = draw::percent(10) ? 2 : 1; left > 0; --left) insert_anywhere(actions, action("cancel"));
    }
    add_trouble(actions, id, stage);
    auto made = step(id, std::move(actions));
    if (stage == Stage::kExecutor && draw::percent(cancels ? 90 : 30)) {
      made["on_cancel"] = make_step(Stage::kOnCancel, nesting + 1);
    }
    return made;
  }

  // Actions that leave the course of the request alone.
  Objects quiet_actions(const std::string& id, Stage stage, int nesting) {
    Objects actions;
    if (draw::percent(gates_)) {
      actions.push_back(wait_at(id));
    }
    if (stage == Stage::kClose) {
      return actions;
    }
    if (draw::percent(leaving_ ? 40 : 15)) {
      insert_anywhere(actions, action("remember"));
    }
    if (stage >= Stage::kBefore && stage <= Stage::kError &&
        draw::percent(stage == Stage::kBefore ? 8 : 30)) {
      insert_anywhere(
          actions, action("build", {{"body", "built by " + id + (draw::percent(10) ? kBeyondAscii : "")}}));
    }
    while (actions.size() < 5 && draw::percent(close_tasks_)) {
      // Error hooks may hear of a close task's exception, so one of theirs that threw would go round for
      // ever.
      auto task =
          stage == Stage::kError ? step("t" + std::to_string(++serials_['t'])) : make_step(Stage::kClose);
      insert_anywhere(actions, around("on_close", std::move(task)));
    }
    if (stage != Stage::kError && close_tasks_ > 0 && draw::percent(1)) {
      for (int left = draw::between(6, 36); left > 0; --left)
        actions.push_back(around("on_close", make_step(Stage::kClose)));
    }
    if (executors_ && nesting == 0 && stage <= Stage::kExecutor && draw::between(1, 200) == 200) {
      for (int left = draw::between(6, 36); left > 0; --left)
        actions.push_back(around("add_executor", step("x" + std::to_string(++serials_['x']))));
    }
    const bool queueing = stage == Stage::kWork || stage == Stage::kExecutor;
    while (executors_ && nesting < 3 && actions.size() < 5 && draw::percent(queueing ? 22 : 8)) {
      insert_anywhere(actions, around("add_executor", make_step(Stage::kExecutor, nesting + 1)));
    }
    return actions;
  }

  json::object make_send(std::string body, Stage stage) const {
    // A finalizer's body has to show whose it is.
    if (stage < Stage::kAfter && draw::percent(12))
      return action("send", {{"status", draw::pick({200, 204, 304, 302, 401, 500})}, {"body", ""}});
    if (draw::percent(10)) body += kBeyondAscii;
    auto send = action(
        "send",
        {{"status", draw::pick({200, 201, 202, 302, 400, 401, 403, 404, 429, 500, 503})}, {"body", body}});
    if (draw::percent(4)) send["pad"] = draw::pick({1500, 4100, 9000, 17'000, 66'000});
    if (large_sends_ && stage < Stage::kAfter) send["pad"] = kMoreThanSocketsBuffer;
    return send;
  }

  void add_trouble(Objects& actions, const std::string& id, Stage stage) {
    const int rate = stage == Stage::kError      ? 55
                     : stage == Stage::kOnCancel ? 30
                                                 : trouble_ * (stage < Stage::kWork ? 2 : 3) / 2;
    if (!draw::percent(stage == Stage::kClose ? 25 : rate)) {
      return;
    }
    const int kind = draw::between(stage == Stage::kClose ? 35 : 1, 100);
    const int sends = static_cast<int>(kind <= 50) + static_cast<int>(kind <= 7);
    for (int nth = 0; nth < sends; ++nth)
      insert_anywhere(actions, make_send((nth == 0 ? "sent by " : "also by ") + id, stage));
    if (kind > 38) {
      actions.push_back(action("throw", {{"message", "secret of " + id}}));
      if (draw::percent(40)) {
        actions.back()["status"] = draw::pick({400, 401, 403, 404, 409, 422, 429, 500, 502, 503});
      }
    }
  }

  Objects requests() {
    const int count = concurrent_ || preflight_ || leaving_ || shares_paths_ ? draw::between(2, 3)
                      : draw::percent(2) ? draw::between(4, draw::percent(25) ? 60 : 10)
                                         : draw::pick({1, 1, 1, 2, 2});
    Objects made;
    for (int nth = 0; nth < count; ++nth) {
      const auto route =
          preflight_ || draw::percent(shares_paths_ ? 20 : 60) ? routes_.front() : draw::pick(routes_);
      auto& request = made.emplace_back();
      request["to"] = route.id;
      auto method = draw::percent(12) ? draw::pick(kMethods) : draw::pick(route.methods);
      if (method == "HEAD" && (route.accepts("GET") || route.shares_path) && !route.accepts("HEAD")) {
        method = "GET";  // The rules do not say whether a GET route answers HEAD.
      }
      request["method"] = preflight_ ? route.methods[nth % route.methods.size()] : method;
      if (draw::percent(6)) {
        request["astray"] = true;
      }
      if (draw::percent(15)) request["query"] = draw::pick(kQueries);
      if (draw::percent(15)) request["headers"] = draw::pick(kHeaders);
      if (leaving_ && (nth == 0 || draw::percent(30))) {
        request["leave"] = draw::pick({"close", "reset"});
      }
    }
    return made;
  }

  bool executors_;
  bool concurrent_;
  bool preflight_;  // The same route is asked with OPTIONS and with another method.
  bool leaving_;
  int trouble_;
  int cancels_;
  int gates_;
  int close_tasks_;
  int most_hooks_;
  int depth_;
  bool shares_paths_;  // Routes with other methods may stand at one path, in one block or in two.
  bool large_sends_ = false;
  std::map<char, int> serials_;
  std::vector<Route> routes_;
};

}  // namespace

Case generate_core() { return Generator(/*executors=*/false).generate(); }

Case generate_executors() { return Generator(/*executors=*/true).generate(); }

Case generate_pipelined() {
  auto made = Generator(/*executors=*/false, /*steady=*/true).generate();
  auto& requests = made["requests"].as_array();
  for (int left = draw::between(1, 4); left > 0; --left) requests.push_back(draw::pick(requests));
  made["pipelined"] = true;
  return made;
}

Case generate_endurance(bool executors) {
  constexpr int kRequests = 1200;
  constexpr int kEventsAllowed = kMaxTraceEvents * 9 / 10;
  auto made = Generator(executors, /*steady=*/true).generate();
  // Each step may be run twice, as an error hook can, and has two events.
  const int most_events = 4 * static_cast<int>(Plan(made).steps().size()) + 1;
  made["total"] = std::min(kRequests, kEventsAllowed / most_events);
  return made;
}

Case generate_large_sends(bool executors) {
  auto made = Generator(executors, /*steady=*/true).with_large_sends().generate();
  auto& requests = made["requests"].as_array();
  requests.resize(1);
  if (draw::percent(40)) requests.front().as_object()["leave"] = "reset";
  return made;
}

Case generate_slow_client() {
  const auto send = [](const char* body) { return action("send", {{"status", 200}, {"body", body}}); };
  auto large = send("large");
  large["pad"] = kMoreThanSocketsBuffer;
  Objects items{hook("after", "a1"), hook("on_complete", "z1")};
  if (draw::percent(65)) {
    items.push_back(hook(draw::pick({"on_request", "before"}), "b1", {large}));
    items.push_back(hook("before", "b2"));
    items.push_back(route("w1", {send("late")}));
  } else {
    items.push_back(route("w1", {throw_error()}));
    items.push_back(hook("error", "e1", {large}));
    items.push_back(hook("error", "e2", {send("late")}));
  }
  json::object request{{"to", "w1"}, {"method", "GET"}};
  if (draw::percent(30)) {
    request["leave"] = "reset";
  }
  return {{"app", app_of(std::move(items))}, {"requests", array_of({request})}};
}

}  // namespace eleventh::conformance::lifecycle
