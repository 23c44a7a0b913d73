#include "resolve/resolver.hpp"

namespace unspool::resolve {
namespace {

/// For a trampoline that has no symbol, as in a stripped glibc.
[[gnu::noinline]] bool visit_as_trampoline(const ResolvedFrame& frame, FrameVisitor visit) {
  symbolize::Call call = frame.calls.front();
  call.function = "<signal trampoline>";
  return visit({frame.entry, frame.module, {&call, 1}, frame.additions});
}

}  // namespace

void visit_interpreted(const ResolvedFrame& frame, const process::InterpretedCall& call,
                       FunctionRef<void(const ShownCall&)> visit) {
  const symbolize::Call named{.function = call.function,
                              .linkage_name = call.function,
                              .file = call.file,
                              .line = call.line};
  visit({ShownCall::Kind::interpreted, frame, named, call.language});
}

void for_each_native_call(const ResolvedFrame& frame, FunctionRef<void(const ShownCall&)> visit) {
  const size_t hops = frame.additions != nullptr ? frame.additions->tail_calls.size() : 0;
  for (size_t hop = 0; hop <= hops; ++hop) {
    const ResolvedFrame& own = hop == 0 ? frame : frame.additions->tail_calls[hop - 1];
    for (size_t depth = 0; depth < own.calls.size(); ++depth) visit(native_call(own, hop, depth));
  }
}

void for_each_call(const ResolvedFrame& frame, FunctionRef<void(const ShownCall&)> visit) {
  if (frame.additions != nullptr) {
    for (const process::InterpretedCall* call : frame.additions->interpreted)
      visit_interpreted(frame, *call, visit);
  }
  for_each_native_call(frame, visit);
}

void Resolver::resolve(size_t count, EntryAt entry_at, FrameVisitor visit) {
  bool goes_on = true;
  for (size_t index = 0; goes_on && index < count; ++index) {
    const unwind::TraceEntry entry = entry_at(index);
    const bool is_trampoline = entry.address.kind == unwind::AddressKind::uncalled &&
                               index + 1 < count &&
                               entry_at(index + 1).address.kind == unwind::AddressKind::interrupted;
    name(entry.address.for_lookup(),
         [&](const process::Module* module, std::span<const symbolize::Call> calls) {
           ResolvedFrame frame{entry, module, calls};
           complete(frame, index, count, entry_at);
           goes_on = is_trampoline && frame.calls.front().function.empty()
                         ? visit_as_trampoline(frame, visit)
                         : visit(frame);
         });
  }
}

}  // namespace unspool::resolve
