#pragma once

#include "symbolize/functions/function.hpp"

namespace unspool::symbolize {

/// The tail calls by which a function may be left.
struct Exits {
  std::span<const CallSite> calls;
  /// Whether there are no others.
  bool is_whole = false;
};

/// `sites` are the function's from DWARF. LLVM says that they are all and yet leaves some out, such
/// as calls of another unit's member functions, so its code is searched for more, in `file`.
/// Thread-safe and signal-safe.
Result<Exits> find_exits(const Function& function, std::span<const CallSite> sites,
                         const elf::Image& file, Arena& arena);

}  // namespace unspool::symbolize
