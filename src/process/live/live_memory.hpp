#pragma once

#include "base/system.hpp"
#include "process/buffered_memory.hpp"

namespace unspool::process {

/// Has the kernel copy from a thread's process. Returns the count or a negated errno. Thread-safe
/// and signal-safe.
long copy_from_process(int thread, Address address, std::span<uint8_t> out);

/// The memory of another process, which need not be stopped or traced. For one thread at a time.
class LiveMemory final : public BufferedMemory {
 public:
  /// `thread` is any thread of the process that has not exited.
  explicit LiveMemory(int thread) : thread_(thread) {}

  int thread() const { return thread_; }
  void set_thread(int thread) {
    thread_ = thread;
    file_ = {};
    forget();
  }

  size_t fetch(Address address, std::span<uint8_t> out) override;
  size_t fetch_pieces(std::span<const Piece> pieces) override;

 private:
  int thread_;
  /// /proc/PID/mem, where a seccomp filter or the kernel's configuration forbids the faster way.
  sys::File file_;
};

}  // namespace unspool::process
