// Walks of this process that track every register.

#include "target/closing_modules.hpp"
#include "unwind/capture.hpp"
#include "unwind/code_patterns.hpp"
#include "unwind/local_process.hpp"

namespace unspool::unwind {

StopReason walk_from(const arch::Registers& registers, TraceVisitor visit) {
  Frame frame = Frame::interrupted(arch::host, registers);
  return LocalProcess().walker().walk(frame, visit);
}

// Never inlined or left by a tail call: the saved registers describe this function's own frame.
[[gnu::noinline]] StopReason walk_from(const arch::CallSite& site, TraceVisitor visit) {
  arch::Registers registers{};
  arch::save_registers(registers);
  Frame frame = Frame::interrupted(arch::host, registers);
  frame.exact = false;
  LocalProcess process;
  const Walker walker = process.walker();
  while (frame.sp != site.sp || frame.pc != site.pc) {
    // If our own unwind information is missing, make do with what the call site tells.
    if (walker.step(frame)) frame.move_to(arch::host, site.pc, site.sp, site.fp);
  }
  frame.guessed = false;
  return walker.walk(frame, visit);
}

bool is_exact(std::span<const Address> addresses, size_t index) {
  target::CodeMemory memory;
  const auto is_trampoline = [&](size_t at) {
    return is_at_sigreturn(arch::host, memory, addresses[at], false);
  };
  return is_trampoline(index) || (index != 0 && is_trampoline(index - 1)) ||
         follows_call(arch::host, memory, addresses[index]) == false;
}

}  // namespace unspool::unwind
