#pragma once

#include <span>
#include <vector>

#include "cli/addr2line/query.hpp"

namespace unspool::cli {

/// A `symbolize::Call` in little more than half the space.
struct StoredCall {
  const char* function;
  const char* linkage_name;
  const char* file;
  const char* problem;
  uint32_t line;
  uint32_t column;
  uint32_t discriminator;
  bool inlined;
};

/// Answers many queries at once: in order of address, so that each part of the file is read once,
/// and on all cores.
class BatchResolver {
 public:
  explicit BatchResolver(symbolize::Binary& binary);

  /// Calls `answer` for each query in the given order, with at least one call.
  void resolve(std::span<const Query> queries,
               FunctionRef<void(const Query&, std::span<const StoredCall>)> answer);

 private:
  symbolize::Binary& binary_;
  size_t thread_count_;
  bool is_preloaded_ = false;
};

}  // namespace unspool::cli
