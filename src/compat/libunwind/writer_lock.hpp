#pragma once

namespace unspool::libunwind {

/// Held by those who change the records of generated code; a walk never takes it. `fork` waits for
/// it, so that the child gets whole records and a free lock. Thread-safe, and not signal-safe.
class WriterLock {
 public:
  WriterLock();
  WriterLock(const WriterLock&) = delete;
  WriterLock& operator=(const WriterLock&) = delete;
  ~WriterLock();
};

}  // namespace unspool::libunwind
