// Routes and hooks, in nested blocks.
//
//   App app;
//   app.block("/admin", [](Block& admin) {
//     admin.before(require_login);
//     admin.get("/users/{id}", show_user);
//     admin.post("/users").then<Validate>().then<Save>();
//   });
//
// A request runs on_request, the before hooks from the outermost block inward, its route, the executors and
// the send. After an exception the error hooks run from the innermost block outward. The after hooks, outward
// too, on_complete and the close tasks always run.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "eleventh/http/exchange.h"

namespace eleventh {
namespace detail {
class Router;

struct Hooks {
  std::vector<Handler> before;
  std::vector<Handler> after;
  std::vector<std::function<void(Exchange&, const std::exception&)>> error;
};

// The same hooks, for one block and all that enclose it, in the order in which they run.
struct HookChain {
  std::vector<const Handler*> before;
  std::vector<const Handler*> after;
  std::vector<const std::function<void(Exchange&, const std::exception&)>*> error;
};
}  // namespace detail

class App;

// The response's status is already the exception's own, or 500, and its content has been discarded. After a
// send, as when a stream fails, the response stays as it was sent: check Exchange::sent().
using ErrorHandler = std::function<void(Exchange&, const std::exception&)>;
using ExecutorFactory = std::function<std::unique_ptr<Executor>()>;

class Route {
 public:
  // Each request gets a new executor, queued after the before hooks and ahead of what the route's work adds.
  Route& then(ExecutorFactory factory);
  // Each is made from copies of `arguments`; share with std::ref.
  template <class T, class... Arguments>
  Route& then(Arguments... arguments) {
    return then([=] { return std::make_unique<T>(arguments...); });
  }
  // In place of the server's max_body, smaller or larger.
  Route& max_body(size_t bytes);

 private:
  friend class Block;
  friend class detail::Dispatcher;
  Route(const App& app, const detail::HookChain& hooks, Handler work)
      : app_(app), hooks_(hooks), work_(std::move(work)) {}

  const App& app_;
  const detail::HookChain& hooks_;
  Handler work_;
  std::vector<ExecutorFactory> executors_;
  std::optional<size_t> max_body_;
};

// Built by one thread, before it serves; a change after that throws std::logic_error.
class Block {
 public:
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  // Another block with the same path is a different block, with its own hooks.
  Block& block(std::string_view path, const std::function<void(Block&)>& define = {});

  // A segment of `path` is literal text, a variable {name} or, last of all, a wildcard {name...} or *; they
  // match in that order of preference. "/" is the block's own path. GET routes answer HEAD too. Throws
  // std::invalid_argument for a malformed pattern, or one that is taken.
  Route& route(std::string_view method, std::string_view path, Handler work = {});
  Route& get(std::string_view path, Handler work = {}) { return route("GET", path, std::move(work)); }
  Route& post(std::string_view path, Handler work = {}) { return route("POST", path, std::move(work)); }
  Route& put(std::string_view path, Handler work = {}) { return route("PUT", path, std::move(work)); }
  Route& patch(std::string_view path, Handler work = {}) { return route("PATCH", path, std::move(work)); }
  Route& del(std::string_view path, Handler work = {}) { return route("DELETE", path, std::move(work)); }
  // For every method that has no route of its own on this path.
  Route& any(std::string_view path, Handler work = {}) { return route("*", path, std::move(work)); }

  // A hook covers its block and those nested in it, wherever it stands among their routes.
  Block& before(Handler hook);
  Block& after(Handler hook);  // Runs after the send, too late to change the response.
  Block& error(ErrorHandler hook);

 protected:
  Block(App& app, std::string prefix) : app_(app), prefix_(std::move(prefix)) {}
  void link_hooks(const detail::HookChain& outer) const;

 private:
  friend class detail::Dispatcher;

  App& app_;
  std::string prefix_;
  detail::Hooks hooks_;
  mutable detail::HookChain chain_;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<std::unique_ptr<Route>> routes_;
};

// The outermost block. Its error and after hooks also see requests that match no route.
class App : public Block {
 public:
  App();
  ~App();

  // These run for every request, whether or not a route matches.
  App& on_request(Handler hook);
  App& on_complete(Handler hook);

  // The whole lifecycle of one request, close tasks included. Thread-safe.
  void dispatch(Exchange& exchange) const noexcept;

 private:
  friend class Route;
  friend class Block;
  friend class Server;
  friend class TestClient;
  friend class detail::Dispatcher;
  void seal() const;
  void require_unused() const;

  std::unique_ptr<detail::Router> router_;
  std::vector<Handler> on_request_;
  std::vector<Handler> on_complete_;
  mutable std::mutex linking_;
  mutable std::atomic<bool> in_use_ = false;
};

}  // namespace eleventh
