#pragma once

#include <atomic>

#include "base/system.hpp"
#include "symbolize/call.hpp"
#include "symbolize/range_index.hpp"

namespace unspool::symbolize {

/// The names that a JIT compiler lists in /tmp/perf-PID.map, as lines of "START SIZE name". The
/// file is read as it grows, and later lines win. Lock-free, thread-safe and signal-safe.
class PerfMap {
 public:
  static constexpr uint64_t max_file_size = uint64_t{1} << 30;

  /// The file of `process`, which is a process ID or `Module::this_process`. Anyone can write to
  /// /tmp, so it must belong to that process's user or to root.
  static Result<sys::File> open(int process);
  /// The same for a process that has ended, and had our user and our /tmp.
  static Result<sys::File> open_left_by(int process);

  /// The symbol at an address of a live process.
  Result<Symbol> find(int process, Address address, Arena& arena);

  /// The same, in a file that is open.
  Result<Symbol> find(const sys::File& file, Address address, Arena& arena);

 private:
  /// The lines that were new at one look-up.
  struct Part {
    const Part* earlier;
    uint64_t inode;
    /// Where its lines end in the file.
    uint64_t end;
    /// The last of those bytes, by which a file that was written anew is told from one that grew.
    std::string_view tail;
    const char* names;
    /// Each value is a name's offset.
    RangeIndex ranges;
  };

  Result<const Part*> catch_up(const sys::File& file, Arena& arena);

  std::atomic<const Part*> latest_{nullptr};
};

}  // namespace unspool::symbolize
