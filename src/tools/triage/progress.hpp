#pragma once

#include <chrono>
#include <cstdint>

namespace unspool::tools::triage {

/// A line on a terminal that counts files and reports, and is erased on destruction. For one thread
/// at a time.
class Progress {
 public:
  Progress(int descriptor, uint64_t file_count);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Draws the line again, unless that has only just been done.
  void show(uint64_t files_done, uint64_t reports);

 private:
  int descriptor_;
  uint64_t file_count_;
  std::chrono::steady_clock::time_point due_;
  size_t width_ = 0;
};

}  // namespace unspool::tools::triage
