#include "resolve/resolver.hpp"

namespace unspool::resolve {

void Resolver::resolve(size_t count, FunctionRef<unwind::TraceEntry(size_t)> entry_at,
                       FrameVisitor visit) {
  bool goes_on = true;
  for (size_t index = 0; goes_on && index < count; ++index) {
    const unwind::TraceEntry entry = entry_at(index);
    name(entry.address.for_lookup(),
         [&](const process::Module* module, std::span<const symbolize::Call> calls) {
           goes_on = visit({entry, module, calls});
         });
  }
}

}  // namespace unspool::resolve
