// Values and lists that load when they are first read or written. Despite the names, no other thread is used.
//
//   BatchLoader<int, std::string> names([&](const std::vector<int>& ids) { return names_by_id(ids); });
//   std::vector<AsyncData<std::string>> authors{{names, 1}, {names, 2}};
//   Prefetch().add_all(authors).run();  // One load, not two.
//
// A load runs on the calling thread, inside its transaction, and may park. One that fails throws to the
// caller and leaves the value unloaded. Nothing here is thread-safe, except that a BatchLoader may be shared.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

#include "eleventh/lifecycle/values.h"

namespace eleventh {

// Loads many values by key at once. It is the batch key: a prefetch makes one load for each loader.
// A key that the load leaves out is an empty list or an empty optional; for other types, reading it throws
// std::out_of_range. Copies are the same loader.
template <class Key, class Value>
class BatchLoader {
 public:
  using Load = std::function<std::map<Key, Value>(const std::vector<Key>&)>;
  explicit BatchLoader(Load load) : load_(std::make_shared<const Load>(std::move(load))) {}

  const void* identity() const { return load_.get(); }
  std::map<Key, Value> load(const std::vector<Key>& keys) const { return (*load_)(keys); }

 private:
  std::shared_ptr<const Load> load_;
};

namespace detail {

template <class T>
inline constexpr bool kMayBeAbsent = kIsOptional<T> || kIsVector<T>;

class Loadable {
 public:
  virtual ~Loadable() = default;
  // Those with the same one have the same type.
  virtual const void* batch_key() const { return this; }
  virtual void load_together(const std::vector<Loadable*>& batch) = 0;
  bool loaded = false;
};

template <class T>
struct LazyValue : Loadable {
  std::optional<T> value;  // Empty though loaded: the load had nothing for its key.
};

template <class T>
struct SingleValue final : LazyValue<T> {
  explicit SingleValue(std::function<T()> function) : load(std::move(function)) {}
  void load_together(const std::vector<Loadable*>& /*batch*/) override {
    this->value.emplace(load());
    this->loaded = true;
  }
  std::function<T()> load;
};

template <class Key, class T>
struct BatchedValue final : LazyValue<T> {
  BatchedValue(BatchLoader<Key, T> source, Key own_key)
      : loader(std::move(source)), key(std::move(own_key)) {}
  const void* batch_key() const override { return loader.identity(); }

  void load_together(const std::vector<Loadable*>& batch) override {
    std::set<Key> keys;
    for (Loadable* member : batch) keys.insert(static_cast<BatchedValue*>(member)->key);
    const std::map<Key, T> values = loader.load({keys.begin(), keys.end()});
    for (Loadable* member : batch) static_cast<BatchedValue*>(member)->take_from(values);
  }

  void take_from(const std::map<Key, T>& values) {
    if (const auto found = values.find(key); found != values.end()) {
      this->value.emplace(found->second);
    } else if constexpr (kMayBeAbsent<T>) {
      this->value.emplace();
    }
    this->loaded = true;
  }

  BatchLoader<Key, T> loader;
  Key key;
};

}  // namespace detail

// Copies share one value and one load.
template <class T>
class AsyncData {
 public:
  explicit AsyncData(std::function<T()> load)
      : state_(std::make_shared<detail::SingleValue<T>>(std::move(load))) {}
  template <class Key>
  AsyncData(const BatchLoader<Key, T>& loader, std::type_identity_t<Key> key)
      : state_(std::make_shared<detail::BatchedValue<Key, T>>(loader, std::move(key))) {}

  // Loads first, so that a write is not overwritten by a later load.
  T& get() const {
    if (!state_->loaded) state_->load_together({state_.get()});
    if (!state_->value) throw std::out_of_range("the load returned nothing for this key");
    return *state_->value;
  }
  T& operator*() const { return get(); }
  T* operator->() const { return &get(); }
  bool loaded() const { return state_->loaded; }

 private:
  friend class Prefetch;
  std::shared_ptr<detail::LazyValue<T>> state_;
};

template <class T>
class AsyncList : public AsyncData<std::vector<T>> {
 public:
  using AsyncData<std::vector<T>>::AsyncData;

  size_t size() const { return this->get().size(); }
  bool empty() const { return this->get().empty(); }
  T& operator[](size_t index) const { return this->get().at(index); }
  auto begin() const { return this->get().begin(); }
  auto end() const { return this->get().end(); }
  void push_back(T item) { this->get().push_back(std::move(item)); }
};

// Gathers lazy values, then loads those that are not loaded yet.
class Prefetch {
 public:
  template <class T>
  Prefetch& add(const AsyncData<T>& data) {
    const auto [position, is_new] = positions_.try_emplace(data.state_->batch_key(), batches_.size());
    if (is_new) batches_.emplace_back();
    batches_[position->second].push_back(data.state_);
    return *this;
  }

  // `member` picks the lazy value out of each item, as &Post::author does.
  template <class Range, class Member = std::identity>
  Prefetch& add_all(const Range& items, Member member = {}) {
    for (const auto& item : items) add(std::invoke(member, item));
    return *this;
  }

  void run() {
    for (const auto& batch : batches_) {
      std::vector<detail::Loadable*> missing;
      for (const auto& member : batch) {
        if (!member->loaded) missing.push_back(member.get());
      }
      if (!missing.empty()) missing.front()->load_together(missing);
    }
  }

 private:
  std::map<const void*, size_t> positions_;
  std::vector<std::vector<std::shared_ptr<detail::Loadable>>> batches_;
};

}  // namespace eleventh
