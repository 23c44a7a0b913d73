#pragma once

#include "dwarf/stack_machine.hpp"

// Arithmetic on the numbers of an expression that have a type. Signal-safe.

namespace unspool::dwarf {

/// The low `count` bits of a number, extended to 64. `count` is 1 to 64.
constexpr uint64_t extend(uint64_t bits, unsigned count, bool is_signed) {
  const unsigned spare = 64 - count;
  return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(bits << spare) >> spare)
                   : bits << spare >> spare;
}

/// Pushes the low bytes of `bits` as a number of that type.
void push_typed(StackMachine& machine, uint64_t bits, NumberType type);

/// Replaces the top number with the nearest of another type.
Status convert_top(StackMachine& machine, NumberType type);

/// `machine.execute(op)` with regard to the type of the top number.
Status execute_typed(StackMachine& machine, Op op);

}  // namespace unspool::dwarf
