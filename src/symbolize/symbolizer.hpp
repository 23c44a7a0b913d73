#pragma once

#include "elf/image.hpp"
#include "process/module.hpp"
#include "symbolize/call.hpp"
#include "symbolize/context.hpp"
#include "symbolize/lazy_map.hpp"
#include "symbolize/perf_map.hpp"

namespace unspool::symbolize {

class Binary;

/// Names addresses in any module. It reads files on first need and keeps what it learns, so the
/// strings it hands out live as long as it does. Addresses are looked up as given: subtract 1
/// from a return address. Lock-free, thread-safe and signal-safe, if its hooks are.
class Symbolizer {
 public:
  /// The stack that a call may need, besides its visitor's.
  static constexpr size_t stack_size = size_t{96} << 10;

  explicit Symbolizer(const SearchOptions& options = {}) : context_(options) {}

  /// The module may come from any process, a core or a saved report; if its file is gone, its
  /// build ID still leads to the debug file. Returns whether the answer is final, which it is not
  /// if memory or descriptors ran out.
  bool calls_at(const process::Module& module, Address address, CallVisitor visit);

  /// The function or variable that covers `address`, from symbol tables alone.
  Result<Symbol> symbol_at(const process::Module& module, Address address);

  /// For an address in no module: the name in the live process's /tmp/perf-PID.map.
  Result<Symbol> jit_symbol_at(int process, Address address);
  void jit_calls_at(int process, Address address, CallVisitor visit);

  /// Opens an ELF file by itself, to be asked about file addresses.
  Result<Binary*> open(const char* path);

  /// Lives as long as the symbolizer.
  Arena& arena() { return context_.arena; }

  /// For a caller with threads, to preload it.
  Result<Binary*> binary_of(const process::Module& module);

 private:
  Context context_;
  LazyMap<Binary> binaries_;
  ConcurrentMap<PerfMap, 1> perf_maps_;
};

/// An `unwind::FindDebugFile`. Thread-safe and signal-safe, if the symbolizer is.
struct DebugFileFinder {
  Result<elf::Image> operator()(const process::Module& module) const;

  Symbolizer& symbolizer;
};

/// Runs `work` on a stack that is large enough for the symbolizer. Thread-safe and signal-safe.
Status on_symbolizer_stack(FunctionRef<void()> work);

}  // namespace unspool::symbolize
