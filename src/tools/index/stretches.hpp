#pragma once

#include <vector>

#include "symbolize/binary.hpp"
#include "tools/problems.hpp"

namespace unspool::tools::index {

/// Code at which the symbolizer finds one function and one symbol, of which either may be missing.
struct Stretch {
  AddressRange range;
  /// Of the function; null without one. Then only `lines` may be set.
  const symbolize::Scope* scope = nullptr;
  symbolize::ScopeIndex* scopes = nullptr;
  const symbolize::LineIndex* lines = nullptr;
  symbolize::Symbol symbol;
  /// Whether a file that describes it is missing or damaged.
  bool is_partial = false;
};

/// Is told how many of a step's jobs are done. Any thread may call it.
using ShowProgress = FunctionRef<void(std::string_view step, size_t done, size_t count)>;

/// All the code that the symbolizer knows something about, in order. `dwarf` may be null. Uses all
/// cores. Throws `InputError`.
std::vector<Stretch> find_stretches(symbolize::Binary& binary, symbolize::DebugInfo* dwarf,
                                    ShowProgress show_progress);

/// Damage has been warned of, and loses only what it hits. But an index must not lack something for
/// want of memory or descriptors, so that throws `InputError`.
template <class T>
bool is_readable(const Result<T>& result) {
  if (!result && is_transient(result.error())) throw InputError(result.error().message);
  return static_cast<bool>(result);
}

}  // namespace unspool::tools::index
