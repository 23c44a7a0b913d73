// Walks of this process that track every register.

#include "unwind/capture.hpp"
#include "unwind/code_patterns.hpp"
#include "unwind/local_tables.hpp"

namespace unspool::unwind {

StopReason walk_from(const arch::Registers& registers, TraceVisitor visit) {
  Frame frame = Frame::interrupted(arch::host, registers);
  return LocalProcess().walker().walk(frame, visit);
}

// Never inlined or left by a tail call: the saved registers describe this function's own frame.
[[gnu::noinline]] StopReason walk_from(const arch::CallSite& site, TraceVisitor visit) {
  Frame frame;
  {
    arch::Registers registers{};
    arch::save_registers(registers);
    frame = Frame::interrupted(arch::host, registers);
    frame.exact = false;
  }
  LocalProcess process;
  const Walker walker = process.walker();
  while (frame.sp != site.sp || frame.pc != site.pc) {
    if (walker.step(frame)) {
      // Our own unwind information is missing, so make do with what the call site tells.
      frame = Frame(arch::host, site.pc, site.sp, false);
      frame.registers.set(arch::host.fp, {Location::Kind::value, site.fp});
    }
  }
  frame.guessed = false;
  return walker.walk(frame, visit);
}

bool is_exact(std::span<const Address> addresses, size_t index) {
  target::LocalMemory memory;
  const auto is_trampoline = [&](size_t at) {
    return is_at_sigreturn(arch::host, memory, addresses[at], false);
  };
  return is_trampoline(index) || (index != 0 && is_trampoline(index - 1));
}

}  // namespace unspool::unwind
