#pragma once

#include "process/local/local_modules.hpp"
#include "process/memory.hpp"

// Looking at code that no frame of this thread keeps loaded, so that another thread may close it at
// any moment. Everything here is lock-free, thread-safe and signal-safe.

namespace unspool::process {

/// This process's memory, safe to read while a library is being closed. Outside the permanent
/// modules the kernel copies it, which unlike a probe and a read is one step.
class CodeMemory final : public Memory {
 public:
  bool read(Address address, std::span<uint8_t> out) override;
};

/// Calls `visit` once, with the module at `address` or null. The module and its path stay valid
/// during the call even if it is closed, and so it may lack its `segments`.
void with_local_module(Address address, FunctionRef<void(const LocalModule*)> visit);

/// The same, for a module that is known to stay loaded.
void with_lasting_module(Address address, FunctionRef<void(const LocalModule*)> visit);

}  // namespace unspool::process
