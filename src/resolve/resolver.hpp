#pragma once

#include <span>

#include "process/interpreters/interpreted_calls.hpp"
#include "process/module.hpp"
#include "symbolize/call.hpp"
#include "unwind/trace.hpp"

namespace unspool::symbolize {
struct Function;
}

namespace unspool::resolve {

struct Additions;
class ValueReader;

/// One frame of a trace, with the module that it is in and the calls that it stands for.
struct ResolvedFrame {
  unwind::TraceEntry entry;
  /// Null for code in no module.
  const process::Module* module;
  /// At least one. Those that were inlined come first, innermost first.
  std::span<const symbolize::Call> calls;
  /// Null if there are none.
  const Additions* additions = nullptr;
  /// Null unless it is certain which one this is, and where in it.
  const symbolize::Function* function = nullptr;

  Address address() const { return entry.address.value; }
  /// The address as the module's file spells it; 0 without a module.
  FileAddress offset() const { return module != nullptr ? module->to_file(address()) : 0; }
};

/// What is known of a frame besides what its own address tells.
struct Additions {
  /// What it was running, if it is an interpreter's.
  process::InterpretedRun interpreted;
  /// If its code is shared and its caller does not tell whose it is: the functions that it may be
  /// instead, or the first few of them.
  std::span<const std::string_view> shared_with;
  size_t sharer_count = 0;
  /// The frames that tail calls have removed between it and its caller, innermost first.
  std::span<const ResolvedFrame> tail_calls;
  /// Whether more of those may be missing just after it.
  bool may_lack_tail_calls = false;
};

/// One line of a trace as people read it.
struct ShownCall {
  enum class Kind : uint8_t { on_stack, tail_call, interpreted };

  Kind kind;
  /// For an interpreted call, the interpreter's.
  const ResolvedFrame& frame;
  const symbolize::Call& call;
  /// Of an interpreted call.
  std::string_view language;
  /// Of a native call: 0 if its frame is on the stack, and else which of that one's tail calls it
  /// is, from 1; and its index in the frame's calls.
  size_t hop = 0;
  size_t depth = 0;

  /// The frame's additions if this is its own function, to which they apply, and not one that is
  /// inlined or interpreted there; otherwise null.
  const Additions* additions() const {
    return call.inlined || kind == Kind::interpreted ? nullptr : frame.additions;
  }
};

/// One of a frame's own calls. `hop` is as in `ShownCall`.
inline ShownCall native_call(const ResolvedFrame& frame, size_t hop, size_t depth) {
  return {hop == 0 ? ShownCall::Kind::on_stack : ShownCall::Kind::tail_call,
          frame,
          frame.calls[depth],
          {},
          hop,
          depth};
}

/// Visits all that a frame stands for, innermost first: its interpreted calls, its own, and those
/// of its tail calls. Signal-safe.
void for_each_call(const ResolvedFrame& frame, FunctionRef<void(const ShownCall&)> visit);
/// The parts of that: one interpreted call, and all that are not.
void visit_interpreted(const ResolvedFrame& frame, const process::InterpretedCall& call,
                       FunctionRef<void(const ShownCall&)> visit);
void for_each_native_call(const ResolvedFrame& frame, FunctionRef<void(const ShownCall&)> visit);

/// Returns false to stop. The frame is valid during the call only.
using FrameVisitor = FunctionRef<bool(const ResolvedFrame&)>;

/// The stage from a trace to its calls, through which every printer of traces goes.
/// `ModuleResolver` is for reports. `LocalResolver` is for captures, which have no `Additions`.
class Resolver {
 public:
  using EntryAt = FunctionRef<unwind::TraceEntry(size_t index)>;

  /// Visits `count` frames, innermost first, asking `entry_at` for each.
  void resolve(size_t count, EntryAt entry_at, FrameVisitor visit);

  void resolve(unwind::Trace trace, FrameVisitor visit) {
    resolve(trace.size(), [trace](size_t index) { return trace[index]; }, visit);
  }

  using NameVisitor = FunctionRef<void(const process::Module*, std::span<const symbolize::Call>)>;

  /// For resolvers alone: calls `visit` once, with what is at this very address.
  virtual void name(Address address, NameVisitor visit) = 0;

  /// What a reader should be told of a module's index, as static text; empty if nothing.
  virtual std::string_view index_warning(const process::Module& /*module*/) { return {}; }

  /// What reads variables and names data; null for a resolver that cannot.
  virtual ValueReader* values() { return nullptr; }

 protected:
  ~Resolver() = default;

 private:
  /// Gives the frame at `index` its additions, and perhaps other calls. They last until next time.
  virtual void complete(ResolvedFrame& /*frame*/, size_t /*index*/, size_t /*count*/,
                        EntryAt /*entry_at*/) {}
};

}  // namespace unspool::resolve
