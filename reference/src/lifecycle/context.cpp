#include "eleventh/lifecycle/context.h"

#include <stdexcept>

#include "eleventh/threads/log.h"
#include "threads/thread.h"

namespace eleventh {
namespace {

const char kCurrentKey = 0;

}  // namespace

Context::Context(std::string_view activity)
    : thread_(detail::Thread::current()),
      binding_(&kCurrentKey, this),
      activity_(activity),
      outer_activity_(std::exchange(thread_.activity, activity)) {}

Context::~Context() {
  close();
  extras_.reset();
  thread_.activity = outer_activity_;
}

Context* Context::find() {
  return const_cast<Context*>(static_cast<const Context*>(detail::Binding::find(&kCurrentKey)));
}

Context& Context::current() {
  Context* context = find();
  if (context == nullptr) throw std::logic_error("there is no current context on this thread");
  return *context;
}

Context::Extras& Context::extras() {
  if (!extras_) extras_ = std::make_unique<Extras>();
  return *extras_;
}

void* Context::set_attribute(std::type_index type, std::shared_ptr<void> value) {
  std::erase_if(extras().attributes, [&](const auto& known) { return known.first == type; });
  return extras_->attributes.emplace_back(type, std::move(value)).second.get();
}

void* Context::attribute(std::type_index type) const {
  if (!extras_) return nullptr;
  for (const auto& [known, value] : extras_->attributes) {
    if (known == type) return value.get();
  }
  return nullptr;
}

void Context::reclaim_on_close(std::weak_ptr<detail::Reclaimable> resource) {
  Context* context = find();
  if (context == nullptr || &context->thread_ != &detail::Thread::current()) return;
  auto& resources = context->extras().resources;
  std::erase_if(resources, [](const auto& known) { return known.expired(); });
  resources.push_back(std::move(resource));
}

void Context::run_close_tasks() noexcept {
  // A cancellation was meant for the work, not for its clean-up; it still holds afterwards.
  bool cancelled = false;
  while (!extras_->close_tasks.empty()) {
    cancelled = cancelled || thread_.cancel_requested();
    thread_.clear_cancel();
    Task task = std::move(extras_->close_tasks.back());
    extras_->close_tasks.pop_back();
    run_logged("a close task", task);
  }
  for (const auto& known : std::exchange(extras_->resources, {})) {
    if (const auto resource = known.lock()) resource->reclaim();
  }
  if (cancelled) thread_.cancel();
}

}  // namespace eleventh
