#pragma once

#include <cstdint>
#include <string_view>

#include "base/address.hpp"
#include "base/file_time.hpp"
#include "base/function_ref.hpp"
#include "base/md5.hpp"
#include "base/result.hpp"

namespace unspool::symbolize {

inline constexpr Error no_debug_information{ErrorKind::not_found, "no debug information"};

/// One call at an address: a function, and the place in its source. An address has several where
/// the compiler has inlined one function into another. Unknown text is empty and an unknown number
/// is 0. Every string is terminated and never null.
struct Call {
  /// Demangled.
  std::string_view function = "";
  /// As the linker spells it; the same as `function` in C.
  std::string_view linkage_name = "";
  std::string_view file = "";
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t discriminator = 0;
  /// Whether this call was inlined into the next one.
  bool inlined = false;
  /// Why the function is missing, or else why the file is: static text in lower case, such as
  /// "no debug information". Empty when both are known.
  std::string_view problem = "";
  /// What tells whether the file is still as it was compiled: its checksum, if the compiler has
  /// recorded one, and when the binary was written.
  const Md5* file_checksum = nullptr;
  FileTime built;

  bool operator==(const Call&) const = default;
};

/// Takes the calls at an address, innermost first. There is at least one, and the last is not
/// inlined.
using CallVisitor = FunctionRef<void(const Call&)>;

/// A function or variable of a symbol table or of a JIT's map file.
struct Symbol {
  /// Not demangled; terminated.
  std::string_view name = "";
  /// In the same address space as the question.
  Address start = 0;
  uint64_t size = 0;
};

}  // namespace unspool::symbolize
