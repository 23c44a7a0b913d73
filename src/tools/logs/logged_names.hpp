#pragma once

#include <map>
#include <string>
#include <vector>

#include "symbolize/binary.hpp"

namespace unspool::tools {

/// Finds the functions that a name in a log may stand for. Its writer may have demangled it in a
/// way of its own, so this finds too many rather than too few.
class LoggedNames {
 public:
  using Functions = std::vector<AddressRange>;

  /// Null if the name is of a kind that cannot be compared, as an operator's is. The result lasts
  /// until the next call.
  const Functions* functions_called(symbolize::Binary& binary, const std::string& name);

 private:
  std::map<std::pair<const symbolize::Binary*, std::string>, Functions> known_;
};

/// Whether the address lies in one of them, or just past one.
bool is_in_any(const LoggedNames::Functions& functions, FileAddress address);

}  // namespace unspool::tools
