#pragma once

#include "resolve/resolver.hpp"
#include "symbolize/this_process.hpp"

namespace unspool::resolve {

/// Resolves a trace of this process, with the names that all its threads share. Thread-safe and
/// signal-safe, with about 3 KiB of stack.
class LocalResolver final : public Resolver {
 public:
  void name(Address address, NameVisitor visit) override {
    symbolize::this_process::calls_at(
        address, [&](const auto& place, auto calls) { visit(place.module, calls); });
  }
};

}  // namespace unspool::resolve
