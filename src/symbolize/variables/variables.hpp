#pragma once

#include "dwarf/location.hpp"
#include "symbolize/functions/function.hpp"
#include "symbolize/variables/value_type.hpp"

// Which variables there are at an address, and where DWARF says that they are. Everything here is
// thread-safe and signal-safe. Functions must have DWARF.

namespace unspool::symbolize {

/// An argument or a local variable, as it is at one address.
struct Variable {
  std::string_view name;
  bool is_argument = false;
  /// Where it is declared; 0 if unknown.
  uint32_t line = 0;
  Result<ValueType> type = ValueType();

  /// An expression; empty if it is optimized out.
  Bytes location;
  /// Why that could not be read.
  Status damage;
  /// Takes the place of that if the compiler knew the value.
  std::optional<dwarf::Contents> constant;
  /// Where the location holds, unless that is the whole function.
  std::optional<AddressRange> range;
  /// For an argument of a function that is not inlined: the register in which it was passed.
  std::optional<uint64_t> passed_in;
};

/// A call's further variables are left out.
inline constexpr size_t max_variables = 256;

/// The arguments of the call that `scope` stands for, in order, and then its local variables.
Result<std::span<const Variable>> read_variables(const Function& function, const Scope& scope,
                                                 FileAddress address, bool with_locals,
                                                 Arena& arena);

/// The expression from which DW_OP_fbreg counts.
Result<Bytes> frame_base_of(const Function& function, FileAddress address);

/// The expression for what a call in `caller` has passed, which holds until the call returns.
Result<Bytes> passed_value(const Function& caller, const CallSite& site, const Function& callee,
                           dwarf::ArgumentKey argument);
/// The same for the address that a call through a pointer has gone to.
Result<Bytes> called_pointer(const Function& caller, const CallSite& site);

/// The type of the global or static variable that starts at `address`, if the unit of `function`
/// defines it.
Result<ValueType> type_of_global(const Function& function, FileAddress address);

}  // namespace unspool::symbolize
