#pragma once

#include "symbolize/functions/function.hpp"
#include "symbolize/symbolizer.hpp"

namespace unspool::resolve {

/// A function where a process has it.
struct LoadedFunction {
  const process::Module* module = nullptr;
  const symbolize::Function* function = nullptr;

  bool is_same(const LoadedFunction& other) const {
    return module == other.module && function->id() == other.function->id();
  }
};

/// Where a call may lead.
struct Target {
  enum class Kind : uint8_t {
    function,
    /// Whichever function of the module an IFUNC has chosen.
    chosen_at_load,
    unknown,
  };

  Kind kind = Kind::unknown;
  LoadedFunction loaded;
};

/// Finds the functions that call sites name, in any module of a process. Signal-safe; for one
/// thread at a time. It needs `Symbolizer::stack_size` of stack.
class CallTargets {
 public:
  /// A call with more may lead anywhere.
  static constexpr size_t max_targets = 32;

  CallTargets(std::span<const process::Module> modules, symbolize::Symbolizer& symbolizer)
      : modules_(modules), symbolizer_(symbolizer) {}

  /// At least one target of a call in `caller`. There are several if the name is defined
  /// more than once, and only the loader could tell which is meant. `likely` is a module that is
  /// searched even if only its debug file is left. Fails only for causes that may go away.
  Result<std::span<const Target>> of(const LoadedFunction& caller, const symbolize::CallSite& site,
                                     const process::Module& likely);

 private:
  using Visitor = FunctionRef<void(const Target&)>;
  /// Which of a module's functions a name can stand for.
  enum class Reach : uint8_t { all, external };

  Status search(const LoadedFunction& caller, const symbolize::CallSite& site,
                const process::Module& likely, Visitor visit);
  Status visit_code(const process::Module& module, symbolize::Binary& binary, FileAddress address,
                    const symbolize::FunctionEntry& named, Visitor visit);
  Status search_symbols(const process::Module& module, const symbolize::FunctionEntry& named,
                        Reach reach, Visitor visit);
  Status search_exports(const process::Module& module, const symbolize::FunctionEntry& named,
                        Visitor visit);
  Status search_other_exports(const process::Module& own, const symbolize::FunctionEntry& named,
                              Visitor visit);
  Status search_by_name(const LoadedFunction& caller, const symbolize::FunctionEntry& named,
                        const process::Module& likely, Visitor visit);

  std::span<const process::Module> modules_;
  symbolize::Symbolizer& symbolizer_;
  ScopedArena arena_;
  ConcurrentMap<std::span<const Target>> known_;
};

/// Which of the functions that share some code is the one that an entry names; null if none is.
const symbolize::Function* find_named(symbolize::SharedCode code,
                                      const symbolize::FunctionEntry& named);

/// Passes on only the failures that may go away, and makes an empty value of the others.
template <class T>
Result<T> or_empty(const Result<T>& result) {
  return result || is_transient(result.error()) ? result : T();
}

}  // namespace unspool::resolve
