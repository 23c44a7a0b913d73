#pragma once

#include <span>

#include "process/module.hpp"
#include "symbolize/call.hpp"
#include "unwind/trace.hpp"

namespace unspool::resolve {

/// One frame of a trace, with the module that it is in and the calls that it stands for.
struct ResolvedFrame {
  unwind::TraceEntry entry;
  /// Null for code in no module.
  const process::Module* module;
  /// At least one. Those that were inlined come first, innermost first.
  std::span<const symbolize::Call> calls;

  Address address() const { return entry.address.value; }
  /// The address as the module's file spells it; 0 without a module.
  FileAddress offset() const { return module != nullptr ? module->to_file(address()) : 0; }
};

/// Returns false to stop. The frame is valid during the call only.
using FrameVisitor = FunctionRef<bool(const ResolvedFrame&)>;

/// The stage from a trace to its calls, through which every printer of traces goes. Its kinds
/// differ only in where names come from: `ModuleResolver` is for reports, `LocalResolver` for
/// captures.
class Resolver {
 public:
  /// Visits `count` frames, innermost first, asking `entry_at` for each.
  void resolve(size_t count, FunctionRef<unwind::TraceEntry(size_t index)> entry_at,
               FrameVisitor visit);

  void resolve(unwind::Trace trace, FrameVisitor visit) {
    resolve(trace.size(), [trace](size_t index) { return trace[index]; }, visit);
  }

  using NameVisitor = FunctionRef<void(const process::Module*, std::span<const symbolize::Call>)>;

  /// For resolvers alone: calls `visit` once, with what is at this very address.
  virtual void name(Address address, NameVisitor visit) = 0;

 protected:
  ~Resolver() = default;
};

}  // namespace unspool::resolve
