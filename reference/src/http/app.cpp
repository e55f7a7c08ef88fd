#include "eleventh/http/app.h"

#include "http/dispatcher.h"
#include "http/router.h"

namespace eleventh {
namespace {

std::string join(const std::string& prefix, std::string_view path) {
  if (!path.empty() && !path.starts_with('/')) {
    throw std::invalid_argument("bad path '" + std::string(path) + "': it must start with /");
  }
  return path == "/" ? prefix : prefix + std::string(path);
}

template <class Hook>
void append(std::vector<const Hook*>& chain, const std::vector<Hook>& hooks) {
  for (const Hook& hook : hooks) chain.push_back(&hook);
}

}  // namespace

Route& Route::then(ExecutorFactory factory) {
  app_.require_unused();
  executors_.push_back(std::move(factory));
  return *this;
}

Route& Route::max_body(size_t bytes) {
  app_.require_unused();
  max_body_ = bytes;
  return *this;
}

Block& Block::block(std::string_view path, const std::function<void(Block&)>& define) {
  app_.require_unused();
  if (path.ends_with('/')) path.remove_suffix(1);
  Block& nested = *blocks_.emplace_back(new Block(app_, join(prefix_, path)));
  if (define) define(nested);
  return nested;
}

Route& Block::route(std::string_view method, std::string_view path, Handler work) {
  app_.require_unused();
  const std::string pattern = join(prefix_, path);
  Route& route = *routes_.emplace_back(new Route(app_, chain_, std::move(work)));
  app_.router_->add(method, pattern.empty() ? "/" : pattern, &route);
  return route;
}

Block& Block::before(Handler hook) {
  app_.require_unused();
  hooks_.before.push_back(std::move(hook));
  return *this;
}

Block& Block::after(Handler hook) {
  app_.require_unused();
  hooks_.after.push_back(std::move(hook));
  return *this;
}

Block& Block::error(ErrorHandler hook) {
  app_.require_unused();
  hooks_.error.push_back(std::move(hook));
  return *this;
}

void Block::link_hooks(const detail::HookChain& outer) const {
  chain_.before = outer.before;
  append(chain_.before, hooks_.before);
  append(chain_.after, hooks_.after);
  chain_.after.insert(chain_.after.end(), outer.after.begin(), outer.after.end());
  append(chain_.error, hooks_.error);
  chain_.error.insert(chain_.error.end(), outer.error.begin(), outer.error.end());
  for (const auto& nested : blocks_) nested->link_hooks(chain_);
}

App::App() : Block(*this, ""), router_(std::make_unique<detail::Router>()) {}
App::~App() = default;

App& App::on_request(Handler hook) {
  require_unused();
  on_request_.push_back(std::move(hook));
  return *this;
}

App& App::on_complete(Handler hook) {
  require_unused();
  on_complete_.push_back(std::move(hook));
  return *this;
}

void App::require_unused() const {
  if (in_use_)
    throw std::logic_error("the app is serving already; add routes and hooks before its Server starts");
}

void App::seal() const {
  const std::lock_guard lock(linking_);
  if (!in_use_) link_hooks({});
  in_use_ = true;
}

void App::dispatch(Exchange& exchange) const noexcept {
  if (!in_use_.load(std::memory_order_acquire)) seal();
  detail::Dispatcher(*this, exchange).run();
}

}  // namespace eleventh
