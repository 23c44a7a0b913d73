#pragma once

#include "symbolize/functions/function.hpp"
#include "symbolize/functions/function_symbols.hpp"

namespace unspool::symbolize {

/// The linkers differ in whether they fold code, and in what they leave of a folded function.
enum class Linker : uint8_t { other, lld_or_mold, gold };

/// Tells by the marks that they leave in a file. Thread-safe and signal-safe.
Linker linker_of(const elf::Image& file);

/// Where to look for the functions of one binary. `dwarf` may be null.
struct FunctionSources {
  DebugInfo* dwarf = nullptr;
  FunctionSymbols symbols;
  Linker linker = Linker::other;
};

inline constexpr size_t max_sharers = size_t{1} << 16;
/// How much of .debug_info is read for one piece of code. Its other functions then have only names.
inline constexpr uint64_t max_sharer_search_size = uint64_t{32} << 20;

/// `first`, which is what `location` or else a symbol gives, and then all other functions whose
/// code starts where its does. Thread-safe and signal-safe.
Result<SharedCode> find_shared_code(FunctionSources& sources, const Function& first,
                                    const SourceLocation& location, Arena& arena);

}  // namespace unspool::symbolize
