#pragma once

#include "base/page_vector.hpp"
#include "process/module_set.hpp"
#include "unwind/trace.hpp"

namespace unspool::report {

/// Tells, from the symbols of a thread's innermost frames, on whose behalf it waits on a futex.
/// Only glibc's own waits are on objects whose layout we know. Signal-safe; for one thread at a
/// time.
class FutexUsers {
 public:
  enum class User : uint8_t {
    /// Not glibc, or a barrier.
    other,
    /// glibc, as far as can be told, in a function that has none of the roles below.
    glibc,
    mutex,
    condition,
    read_lock,
    write_lock,
  };

  explicit FutexUsers(process::ModuleSet& modules);

  User of(unwind::Trace trace);

 private:
  struct Function {
    AddressRange code;
    User user;
  };

  void read_symbols(size_t module);

  process::ModuleSet& modules_;
  /// Whether glibc is a module of its own, and not linked into the program.
  bool is_glibc_shared_ = false;
  /// These are of the module whose symbols were read last.
  std::optional<size_t> module_;
  bool has_symbols_ = false;
  PageVector<Function> functions_;
};

}  // namespace unspool::report
