#pragma once

#include <memory>
#include <string>

#include "symbolize/search_options.hpp"
#include "tools/problems.hpp"

namespace unspool::tools {

/// Fetches files from the servers in DEBUGINFOD_URLS into libdebuginfod's cache. The library is
/// loaded on first need, and never if the variable is unset. For one thread at a time.
class Debuginfod {
 public:
  explicit Debuginfod(Warn warn);
  ~Debuginfod();

  /// The file's path in the cache; empty if no server has it.
  std::string fetch(symbolize::SearchHooks::FileKind kind, const elf::BuildId& build_id);

 private:
  class Client;

  Warn warn_;
  bool tried_to_load_ = false;
  std::unique_ptr<Client> client_;
};

}  // namespace unspool::tools
