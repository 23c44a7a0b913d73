#pragma once

#include <atomic>

#include "base/arena.hpp"
#include "symbolize/frame.hpp"
#include "symbolize/search_options.hpp"
#include "target/module.hpp"

namespace unspool::symbolize {

class Binary;

/// Names addresses in any module. It reads files on first need and keeps what it learns, so the
/// strings it hands out live as long as it does. Addresses are looked up as given: subtract 1
/// from a return address. Lock-free, thread-safe and signal-safe, if its hooks are.
class Symbolizer {
 public:
  /// The stack that a call may need, besides its visitor's.
  static constexpr size_t stack_size = size_t{64} << 10;

  explicit Symbolizer(const SearchOptions& options = {}) : options_(options) {}

  /// The module may come from any process, a core or a saved report; if its file is gone, its
  /// build ID still leads to the debug file.
  void frames_at(const target::Module& module, Address address, FrameVisitor visit);

  /// The function or variable that covers `address`, from symbol tables alone.
  Result<Symbol> symbol_at(const target::Module& module, Address address);

  /// For an address in no module: the name in the live process's /tmp/perf-PID.map.
  Result<Symbol> jit_symbol_at(int process, Address address);
  void jit_frames_at(int process, Address address, FrameVisitor visit);

  /// What is known of a module's file; null when out of memory.
  Binary* binary_of(const target::Module& module);

  /// Opens an ELF file by itself, to be asked about file addresses.
  Result<Binary*> open(const char* path);

 private:
  struct KnownModule;
  struct KnownJit;

  SearchOptions options_;
  ScopedArena arena_;
  std::atomic<KnownModule*> modules_{nullptr};
  std::atomic<KnownJit*> jits_{nullptr};
};

}  // namespace unspool::symbolize
