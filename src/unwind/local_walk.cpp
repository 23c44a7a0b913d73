// Walks of this process that track every register.

#include "unwind/local_walk.hpp"
#include "arch/aarch64/vector_length.hpp"
#include "process/local/loader.hpp"
#include "process/local/unloadable_code.hpp"
#include "unwind/fast/capture.hpp"
#include "unwind/guess/code_patterns.hpp"

namespace unspool::unwind {
namespace {

enum class CodeKind : uint8_t { unreadable, after_call, trampoline, not_after_call };

CodeKind kind_of(Address address) {
  const Fact fact = Fact::about(Fact::Topic::code_kind, address);
  if (const uint32_t known = fact.value()) return static_cast<CodeKind>(known);
  process::CodeMemory memory;
  CodeKind kind = CodeKind::trampoline;
  if (!is_at_sigreturn(arch::host, memory, FrameAddress::after_call(address))) {
    const std::optional<bool> is_after_call = follows_call(arch::host, memory, address);
    if (!is_after_call) return CodeKind::unreadable;
    kind = *is_after_call ? CodeKind::after_call : CodeKind::not_after_call;
  }
  // If other code takes this place, a return address there is still after a call. Without the
  // loader's help, generated code would pass for lasting, but no trampoline is generated.
  const bool is_lasting = kind == CodeKind::after_call ||
                          ((kind == CodeKind::trampoline || process::loader_can_find_objects()) &&
                           !process::may_be_unloaded(address));
  if (is_lasting) fact.note(static_cast<uint8_t>(kind));
  return kind;
}

}  // namespace

StopReason walk_from(const arch::Registers& registers, TraceVisitor visit) {
  Frame frame = Frame::interrupted(arch::host, registers);
  return LocalWalk().walker().walk(frame, visit);
}

// Never inlined or left by a tail call: the saved registers describe this function's own frame.
[[gnu::noinline]] StopReason walk_from(const arch::CallSite& site, TraceVisitor visit) {
  arch::Registers registers{};
  arch::save_registers(registers);
  registers[arch::vector_granules] = arch::aarch64::own_vector_granules();
  Frame frame = Frame::interrupted(arch::host, registers);
  frame.pc_kind = AddressKind::return_address;
  LocalWalk local;
  local.memory.start_at_caller(frame.sp);
  const Walker walker = local.walker();
  while (frame.sp != site.sp || frame.pc != site.pc) {
    // If our own unwind information is missing, make do with what the call site tells.
    if (walker.step(frame).ended())
      frame.move_to(arch::host, FrameAddress::after_call(site.pc), site.sp, site.fp);
  }
  frame.guessed = false;
  return walker.walk(frame, visit);
}

StopReason walk_from(const SuspendedFiber& fiber, TraceVisitor visit) {
  Frame frame(arch::host, last_address({&fiber.site.pc, 1}, AddressKind::return_address),
              fiber.site.sp);
  fiber.add_other_registers(frame);
  frame.set_vector_granules(arch::aarch64::own_vector_granules());
  LocalWalk local;
  local.memory.start_on_known_stack(frame.sp);
  return local.walker().walk(frame, visit);
}

FrameAddress last_address(std::span<const Address> addresses, AddressKind first_kind) {
  const Address address = addresses.back();
  const bool is_first = addresses.size() == 1;
  if (is_first ? first_kind != AddressKind::return_address
               : kind_of(addresses[addresses.size() - 2]) == CodeKind::trampoline)
    return FrameAddress::interrupted_at(address);
  const CodeKind kind = kind_of(address);
  if (kind == CodeKind::after_call || kind == CodeKind::unreadable)
    return FrameAddress::after_call(address);
  // A first address that follows no call is that of a context whose kind has not been kept.
  return {address, is_first ? AddressKind::interrupted : AddressKind::uncalled};
}

FrameAddress next_address(FrameAddress callee, Address address) {
  if (callee.is_return_address() && kind_of(address) == CodeKind::after_call) [[likely]]
    return FrameAddress::after_call(address);
  const Address both[] = {callee.value, address};
  return last_address(both, callee.kind);
}

}  // namespace unspool::unwind
