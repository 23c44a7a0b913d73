#pragma once

#include <sys/resource.h>

#include "base/function_ref.hpp"
#include "base/result.hpp"

// What a report falls back on in a process that has run out of something. Everything here is
// thread-safe and signal-safe.

namespace unspool::crash {

/// Maps the report's stack and its spare pages, if it can. To be called once.
void reserve_memory();

/// Holds a 64th of the address space that this limit leaves, up to 8 MiB, so that a crash
/// which comes of reaching it still has room for debug files. It replaces the share held before.
void reserve_address_space(rlim_t limit);
void release_address_space();

/// Runs `work` as `arch::run_on_private_stack` does, but needs no new mapping.
Status run_on_report_stack(FunctionRef<void()> work);

/// Runs a short walk on a private stack, or where it is if there can be none.
void run_walk(FunctionRef<void()> walk);

/// Raises a soft limit to the hard one while it lives.
class RaisedLimit {
 public:
  explicit RaisedLimit(int resource, bool is_wanted);
  RaisedLimit(const RaisedLimit&) = delete;
  RaisedLimit& operator=(const RaisedLimit&) = delete;
  ~RaisedLimit();

  bool is_raised() const { return is_raised_; }
  /// The soft limit as it was; 0 unless it was wanted raised.
  rlim_t former() const { return limit_.rlim_cur; }

 private:
  int resource_;
  rlimit limit_{};
  bool is_raised_ = false;
};

rlim_t soft_limit(int resource);

}  // namespace unspool::crash
