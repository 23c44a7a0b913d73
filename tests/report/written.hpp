#pragma once

#include <string>

#include "base/writer.hpp"

namespace unspool::testing {

/// What `print` writes to the writer that it is given, up to 4 MiB.
std::string written(auto print) {
  std::string buffer(size_t{4} << 20, '\0');
  StringWriter out(buffer);
  print(out);
  return std::string(out.view());
}

}  // namespace unspool::testing
