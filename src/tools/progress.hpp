#pragma once

#include <chrono>
#include <string>

#include "base/function_ref.hpp"

namespace unspool::tools {

/// A line on a terminal that tells how far some work is, and is erased on destruction. For one
/// thread at a time.
class Progress {
 public:
  explicit Progress(int descriptor) : descriptor_(descriptor) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  /// Draws the line again, unless that has only just been done.
  void show(FunctionRef<std::string()> text);
  /// Makes room for other output.
  void erase();

 private:
  int descriptor_;
  std::chrono::steady_clock::time_point due_;
  size_t width_ = 0;
};

}  // namespace unspool::tools
