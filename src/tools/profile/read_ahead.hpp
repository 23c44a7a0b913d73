#pragma once

#include <atomic>
#include <chrono>
#include <set>
#include <thread>
#include <vector>

#include "symbolize/symbolizer.hpp"

namespace unspool::tools {

/// Expands debug information while a profiled program still runs, so that less is left for its end.
/// It takes only a core that is idle, and only files that need little memory. For one thread at a
/// time.
class ReadAhead {
 public:
  explicit ReadAhead(symbolize::Symbolizer& symbolizer) : symbolizer_(symbolizer) {}
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead() { finish(); }

  /// Whether to call `start` now. That is so ever more seldom, since samples soon reach all
  /// modules.
  bool is_due();
  /// Begins with those of the modules that are new to it.
  void start(const std::vector<const process::Module*>& modules);
  /// Waits for the module that it is at, and leaves the others.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  symbolize::Symbolizer& symbolizer_;
  Clock::time_point first_ = Clock::now();
  Clock::duration due_after_ = std::chrono::milliseconds(250);
  std::set<symbolize::Binary*> begun_;
  std::atomic<bool> is_busy_ = false;
  std::thread worker_;
};

}  // namespace unspool::tools
