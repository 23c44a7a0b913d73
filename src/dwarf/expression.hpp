#pragma once

#include <optional>

#include "base/bytes.hpp"
#include "base/function_ref.hpp"
#include "base/result.hpp"

namespace unspool::dwarf {

/// How an expression takes a number of up to 8 bytes. Without a size it is an address's.
struct NumberType {
  enum Kind : uint8_t { unsigned_integer, signed_integer, real };

  Kind kind : 4 = unsigned_integer;
  uint8_t size : 4 = 0;
};

/// How an expression reads the frame's registers and the process's memory.
struct ExpressionInputs {
  FunctionRef<Result<uint64_t>(uint64_t column)> read_register;
  /// Reads a little-endian integer of 1 to 8 bytes.
  FunctionRef<Result<uint64_t>(uint64_t address, size_t size)> read_memory;
};

/// Evaluates an expression of call frame information, a small program for a stack machine, for a
/// 64-bit little-endian target, with `first` on the stack if given. The stack holds 64 values, and
/// 10,000 operations may run. Signal-safe if the inputs are.
Result<uint64_t> evaluate(Bytes expression, const ExpressionInputs& inputs,
                          std::optional<uint64_t> first);

}  // namespace unspool::dwarf
