// The walker's last resort, for code that has no unwind information.

#include <elf.h>

#include "unwind/code_analysis.hpp"
#include "unwind/code_patterns.hpp"
#include "unwind/walker.hpp"

namespace unspool::unwind {
namespace {

/// A frame pointer farther than this from sp is taken for an ordinary value.
constexpr uint64_t max_guessed_frame_size = uint64_t{1} << 20;
constexpr uint64_t word_size = sizeof(uint64_t);

bool can_read(target::Memory& memory, Address address) {
  uint8_t byte = 0;
  return memory.read(address, {&byte, 1});
}

/// Nothing for code that is not analyzed: AArch64 compilers keep frame records, and so do
/// compilers at run time.
std::optional<CodePosition> position_in_code(const Walker& walker, const Frame& frame) {
  if (walker.architecture.elf_machine != EM_X86_64 || !walker.tables.is_module_code(frame.pc))
    return std::nullopt;
  const Address fp = walker.read(frame.registers[walker.architecture.fp]).value_or(0);
  return CodePosition{frame.pc, frame.sp, fp, frame.exact};
}

/// The top of the stack may be stale, and fp may be that of a frame further out.
[[gnu::noinline]] bool is_refuted(const Walker& walker, const Frame& frame, Address slot) {
  const std::optional<CodePosition> at = position_in_code(walker, frame);
  return at && !may_be_return_slot(walker.memory, *at, slot);
}

}  // namespace

StepResult Walker::step_by_guess(Frame& frame) const {
  if (!step_by_analysis(frame)) return std::nullopt;
  if (frame.exact && !step_out_of_leaf(frame)) return std::nullopt;
  if (!frame.exact && !can_read(memory, frame.pc - 1)) return StopReason::bad_return_address;
  const StepResult stop = step_by_frame_pointer(frame);
  if (stop && !frame.exact && follows_call(architecture, memory, frame.pc) == false)
    return StopReason::bad_return_address;
  return stop;
}

[[gnu::noinline]] StepResult Walker::step_by_analysis(Frame& frame) const {
  const std::optional<CodePosition> at = position_in_code(*this, frame);
  const std::optional<FrameLayout> layout = at ? analyze_code(memory, *at) : std::nullopt;
  uint64_t caller = 0;
  if (!layout || !memory.read_word(layout->return_address_slot, caller)) {
    return StopReason::no_unwind_info;
  }
  const Address sp = layout->return_address_slot + word_size;
  const bool may_have_saved = layout->return_address_slot != frame.sp;
  if (const StepResult stop = advance(frame, {caller, false, true}, sp, true)) return stop;
  const Location fp = layout->fp_slot != 0 ? Location{Location::Kind::memory, layout->fp_slot}
                                           : frame.registers[architecture.fp];
  if (may_have_saved) frame.registers.forget_all();
  frame.registers.set(architecture.fp, fp);
  frame.registers.set(architecture.sp, {Location::Kind::value, sp});
  frame.registers.set(architecture.pc, {Location::Kind::memory, layout->return_address_slot});
  return std::nullopt;
}

/// Serves a function that has no frame or has yet to make one, and a call through a bad pointer.
StepResult Walker::step_out_of_leaf(Frame& frame) const {
  const bool in_register = architecture.has_link_register();
  const Location source = in_register ? frame.registers[architecture.return_address]
                                      : Location{Location::Kind::memory, frame.sp};
  const Address caller = read(source).value_or(0) & code_mask;
  if (!is_return_address(architecture, memory, caller) || is_refuted(*this, frame, frame.sp))
    return StopReason::no_unwind_info;

  const bool pc_is_readable = can_read(memory, frame.pc);
  if (in_register && pc_is_readable) {
    // With a frame record in place, sp has moved and the link register may be left from a call.
    uint64_t recorded = 0;
    const Address fp = read(frame.registers[architecture.fp]).value_or(0);
    const bool has_record =
        memory.read_word(fp + word_size, recorded) && (recorded & code_mask) == caller;
    FoundRow found;
    if (has_record || !tables.find_row(caller - 1, found)) return StopReason::no_unwind_info;
  }
  const Address sp = frame.sp + (in_register ? 0 : word_size);
  if (const StepResult stop = advance(frame, {caller, false, pc_is_readable}, sp, !in_register))
    return stop;
  // The link register says nothing of how far the function has moved sp.
  frame.sp_is_estimate = in_register && pc_is_readable;
  frame.registers.set(architecture.sp, {Location::Kind::value, sp});
  frame.registers.set(architecture.pc, source);
  return std::nullopt;
}

/// Both architectures keep the caller's fp at fp, and the return address above it.
StepResult Walker::step_by_frame_pointer(Frame& frame) const {
  const Result<uint64_t> fp = read(frame.registers[architecture.fp]);
  uint64_t caller = 0;
  if (!fp || *fp - frame.sp > max_guessed_frame_size || *fp % word_size != 0 ||
      !memory.read_word(*fp + word_size, caller) ||
      !is_return_address(architecture, memory, caller & code_mask) ||
      is_refuted(*this, frame, *fp + word_size)) {
    return StopReason::no_unwind_info;
  }
  const Address sp = *fp + 2 * word_size;
  if (const StepResult stop = advance(frame, {caller & code_mask, false, true}, sp, true))
    return stop;
  // An AArch64 frame record may lie anywhere in its frame.
  frame.sp_is_estimate = architecture.has_link_register();
  frame.registers.forget_all();
  frame.registers.set(architecture.fp, {Location::Kind::memory, *fp});
  frame.registers.set(architecture.sp, {Location::Kind::value, sp});
  frame.registers.set(architecture.return_address, {Location::Kind::memory, *fp + word_size});
  frame.registers.set(architecture.pc, {Location::Kind::memory, *fp + word_size});
  return std::nullopt;
}

}  // namespace unspool::unwind
