#pragma once

#include <memory>
#include <string>

#include "symbolize/search_options.hpp"

namespace unspool::cli {

/// Fetches files from the servers in DEBUGINFOD_URLS into libdebuginfod's cache. The library is
/// loaded on first need, and never if the variable is unset. For one thread at a time.
class Debuginfod {
 public:
  Debuginfod();
  ~Debuginfod();

  /// The file's path in the cache; empty if no server has it.
  std::string fetch(symbolize::SearchHooks::FileKind kind, const elf::BuildId& build_id);

 private:
  class Client;

  bool tried_to_load_ = false;
  std::unique_ptr<Client> client_;
};

}  // namespace unspool::cli
