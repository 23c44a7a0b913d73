#pragma once

#include <string_view>

#include "arch/architecture.hpp"
#include "process/memory.hpp"
#include "unwind/register_log.hpp"
#include "unwind/trace.hpp"

// What the values of variables are read from.

namespace unspool::resolve {

/// Which variables a report shows. The numbers are those of the public `unspool_values`.
enum class ValueLevel : uint8_t {
  none = 1,
  arguments,
  /// Local variables too, and what pointers point to.
  locals,
};

/// For 0, the level that applies unless another is chosen; nothing for a number that means none.
constexpr std::optional<ValueLevel> value_level_of(uint64_t number) {
  if (number > static_cast<uint64_t>(ValueLevel::locals)) return std::nullopt;
  return number == 0 ? ValueLevel::arguments : static_cast<ValueLevel>(number);
}

constexpr std::optional<ValueLevel> parse_value_level(std::string_view name) {
  if (name == "none") return ValueLevel::none;
  if (name == "arguments") return ValueLevel::arguments;
  return name == "locals" ? std::optional(ValueLevel::locals) : std::nullopt;
}

/// A copy of some of a process's memory.
struct KeptBytes {
  Address start;
  Bytes bytes;
};

/// One thread's stack: its frames, their registers, and the parts of it that have been copied.
struct Stack {
  unwind::Trace trace;
  unwind::RegisterLog registers;
  std::span<const KeptBytes> copies;
};

/// What all stacks of a report have in common.
struct ValueSource {
  ValueLevel level = ValueLevel::none;
  const arch::Architecture* architecture = nullptr;
  /// For what a stack's copies lack; may be null.
  process::Memory* memory = nullptr;
  /// Whether that has all that the process had.
  bool is_memory_whole = false;
};

}  // namespace unspool::resolve
