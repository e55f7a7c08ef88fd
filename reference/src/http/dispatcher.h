#pragma once

#include "eleventh/http/app.h"

namespace eleventh::detail {

// Takes one request through its stages.
class Dispatcher {
 public:
  Dispatcher(const App& app, Exchange& exchange);
  void run() noexcept;

 private:
  void run_route();
  void check_body_limit() const;
  void answer_miss();
  void send();
  void recover(const std::exception& error, int status) noexcept;
  void recover_from(const std::exception& error) noexcept;
  void recover_from_foreign() noexcept;  // In the handler of what is no std::exception.
  template <class Step>
  void run_regardless(const char* what, Step step) noexcept;

  const App& app_;
  Exchange& exchange_;
  Stage& stage_;
  const Route* route_ = nullptr;
  const HookChain* hooks_;
};

}  // namespace eleventh::detail
