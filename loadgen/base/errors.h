#pragma once

#include <stdexcept>

namespace eleventh::loadgen {

// The command line or an input file is wrong. Exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Nothing true can be said about the service: it is unreachable, it turned the trial request
// away, or the generator met a limit of its own. Exit status 3.
class NoJudgement : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace eleventh::loadgen
