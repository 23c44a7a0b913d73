#include "resolve/resolver.hpp"

namespace unspool::resolve {
namespace {

/// For a trampoline that has no symbol, as in a stripped glibc.
[[gnu::noinline]] bool visit_as_trampoline(const ResolvedFrame& frame, FrameVisitor visit) {
  symbolize::Call call = frame.calls.front();
  call.function = "<signal trampoline>";
  return visit({frame.entry, frame.module, {&call, 1}});
}

}  // namespace

void Resolver::resolve(size_t count, FunctionRef<unwind::TraceEntry(size_t)> entry_at,
                       FrameVisitor visit) {
  bool goes_on = true;
  for (size_t index = 0; goes_on && index < count; ++index) {
    const unwind::TraceEntry entry = entry_at(index);
    const bool is_trampoline = entry.address.kind == unwind::AddressKind::uncalled &&
                               index + 1 < count &&
                               entry_at(index + 1).address.kind == unwind::AddressKind::interrupted;
    name(entry.address.for_lookup(), [&](const process::Module* module,
                                         std::span<const symbolize::Call> calls) {
      const ResolvedFrame frame{entry, module, calls};
      goes_on = is_trampoline && calls.front().function.empty() ? visit_as_trampoline(frame, visit)
                                                                : visit(frame);
    });
  }
}

}  // namespace unspool::resolve
