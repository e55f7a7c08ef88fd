#include "http/dispatcher.h"

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "http/connection.h"
#include "http/router.h"
#include "http/text.h"
#include "threads/thread.h"

namespace eleventh::detail {
namespace {

std::string default_body(const std::exception& error, Response& response) {
  const auto* fault = dynamic_cast<const InputError*>(&error);
  if (fault == nullptr || fault->status() != response.status())
    return std::string(reason_phrase(response.status()));
  // The message may repeat the client's text, which no hook's Content-Type may turn into a page.
  response.remove_header("Content-Type");
  return as_utf8(fault->what());
}

}  // namespace

Dispatcher::Dispatcher(const App& app, Exchange& exchange)
    : app_(app), exchange_(exchange), stage_(exchange.stage_), hooks_(&app.chain_) {
  Request& request = exchange.request_;
  if (const Endpoint* endpoint = app.router_->match(request.method(), request.path())) {
    request.pattern_ = &endpoint->pattern;
    route_ = endpoint->route;
    hooks_ = &route_->hooks_;
    if (route_->max_body_ && request.body_reader_ != nullptr)
      request.body_reader_->set_limit(*route_->max_body_);
  }
}

void Dispatcher::run() noexcept {
  try {
    for (const Handler& hook : app_.on_request_) stage_.run([&] { hook(exchange_); });
    if (route_ != nullptr) {
      run_route();
    } else {
      stage_.run([&] { answer_miss(); });
    }
    stage_.run([&] { send(); });
  } catch (const std::exception& error) {
    recover_from(error);
  } catch (...) {
    recover_from_foreign();
  }
  exchange_.connection_.departure.finish_regardless();
  for (const Handler* hook : hooks_->after) run_regardless("an after hook", [&] { (*hook)(exchange_); });
  for (const Handler& hook : app_.on_complete_) run_regardless("on_complete", [&] { hook(exchange_); });
  exchange_.close();
}

void Dispatcher::run_route() {
  const bool preflight = exchange_.request().method() == "OPTIONS";
  ExecutorQueue<Exchange>& queue = exchange_.executors_;
  for (const Handler* hook : hooks_->before) stage_.run([&] { (*hook)(exchange_); });
  stage_.run([&] {
    check_body_limit();
    if (!preflight) {
      for (const ExecutorFactory& make : route_->executors_) queue.add(make());
    }
    if (route_->work_) route_->work_(exchange_);
  });
  while (!preflight && queue.has_next() && stage_.run([&] { queue.run_next(exchange_); })) {
  }
}

void Dispatcher::check_body_limit() const {
  if (const BodyReader* body = exchange_.request_.body_reader_) body->check_limit();
}

[[gnu::noinline]] void Dispatcher::answer_miss() {
  check_body_limit();
  const std::string allowed = app_.router_->allowed_methods(exchange_.request().path());
  if (allowed.empty()) return recover(StatusError(404, "no route has this path"), 404);
  exchange_.response().header("Allow", allowed);
  if (exchange_.request().method() == "OPTIONS") {
    exchange_.response().status(204);
  } else {
    recover(StatusError(405, "no route on this path has this method"), 405);
  }
}

void Dispatcher::send() {
  try {
    exchange_.send();
  } catch (const ClientGone&) {
    // No step failed, so this is not the app's error.
  }
}

[[gnu::noinline]] void Dispatcher::recover_from(const std::exception& error) noexcept {
  if (dynamic_cast<const ClientGone*>(&error) != nullptr) return recover(error, 500);
  int status = 500;
  if (const auto* chosen = dynamic_cast<const StatusError*>(&error)) status = chosen->status();
  if (dynamic_cast<const Cancelled*>(&error) != nullptr) status = 503;
  if (status >= 500) log(LogLevel::error, std::string(exchange_.activity()) + " failed: " + error.what());
  recover(error, status);
}

[[gnu::noinline]] void Dispatcher::recover_from_foreign() noexcept {
  recover_from(std::runtime_error(describe()));
}

void Dispatcher::recover(const std::exception& error, int status) noexcept {
  exchange_.connection_.departure.finish_regardless();
  Response& response = exchange_.response();
  stage_.run([&] {
    response.status(status).discard_content();
    if (status >= 500) response.header("X-Request-Id", exchange_.request_id());
  });
  stage_.run_error_hooks(hooks_->error, [&](const ErrorHandler* hook) {
    run_regardless("an error hook", [&] { (*hook)(exchange_, error); });
  });
  stage_.run([&] {
    if (!response.body()) response.body(default_body(error, response) + "\n");
    run_regardless("sending the error", [&] { send(); });
  });
}

// For what must run whatever came before, so an earlier cancellation does not count against it.
template <class Step>
void Dispatcher::run_regardless(const char* what, Step step) noexcept {
  Thread::current().clear_cancel();
  run_logged(what, step);
}

}  // namespace eleventh::detail
