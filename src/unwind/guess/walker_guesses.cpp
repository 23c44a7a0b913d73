// The walker's last resort, for code that has no unwind information.

#include <elf.h>

#include <utility>

#include "base/counts.hpp"
#include "unwind/guess/code_analysis.hpp"
#include "unwind/guess/code_patterns.hpp"
#include "unwind/guess/known_guesses.hpp"
#include "unwind/walker.hpp"

namespace unspool::unwind {
namespace {

constexpr uint64_t word_size = sizeof(uint64_t);

bool can_read(process::Memory& memory, Address address) {
  uint8_t byte = 0;
  return memory.read(address, {&byte, 1});
}

/// Nothing for code that is not analyzed: AArch64 compilers keep frame records, and so do
/// compilers at run time.
std::optional<CodePosition> position_in_code(const Walker& walker, const Frame& frame) {
  if (walker.architecture.elf_machine != EM_X86_64 || !walker.tables.is_module_code(frame.pc))
    return std::nullopt;
  const Address fp = walker.read(frame.registers[walker.architecture.fp]).value_or(0);
  return CodePosition{frame.pc, frame.sp, fp, frame.pc_kind};
}

/// The top of the stack may be stale, and fp may be that of a frame further out.
[[gnu::noinline]] bool is_refuted(const Walker& walker, const Frame& frame, Address slot) {
  const std::optional<CodePosition> at = position_in_code(walker, frame);
  return at && !may_be_return_slot(walker.memory, *at, slot);
}

/// Whether the frame below makes a call while its tables say that it has pushed nothing, as inline
/// assembly does that switches stacks. What was taken for its return address may be anything.
[[gnu::noinline]] bool follows_undescribed_pushes(const Walker& walker, const Frame& frame) {
  uint64_t callee = 0;
  FoundRow found;
  return !walker.architecture.has_link_register() &&
         walker.memory.read_word(frame.sp - 2 * word_size, callee) &&
         follows_call(walker.architecture, walker.memory, callee) == true &&
         walker.tables.find_row(callee - 1, found) && !found.row.cfa_is_expression &&
         found.row.cfa_column == walker.architecture.sp &&
         std::cmp_equal(found.row.cfa_offset, word_size);
}

/// Whether a signal's frame lies at sp. That tells a trampoline whose code is not to be had, as in
/// the cores of qemu-user, which leave out the vDSO.
bool is_at_signal_context(const Walker& walker, const Frame& frame) {
  const arch::Architecture& architecture = walker.architecture;
  const Address context = frame.sp + architecture.signal_context_offset;
  uint64_t word = 0;
  return architecture.signal_context_mark != 0 && !frame.sp_is_estimate &&
         walker.memory.read_word(context + architecture.signal_context_mark_offset, word) &&
         word == architecture.signal_context_mark;
}

/// The layout as a rule for every frame at this pc, if it can be one.
std::optional<WideRule> rule_for(const arch::Architecture& architecture, const CodePosition& at,
                                 const FrameLayout& layout) {
  const bool is_from_fp = layout.base == FrameLayout::Base::fp;
  const Address cfa = layout.return_address_slot + word_size;
  const uint64_t offset = cfa - (is_from_fp ? at.fp : at.sp);
  WideRule rule{.kind = WideRule::Kind::analyzed,
                .cfa_slot = is_from_fp ? architecture.fp : architecture.sp,
                .saves_return_address = true,
                .cfa_offset = static_cast<int32_t>(offset),
                .return_address_offset = -static_cast<int32_t>(word_size)};
  if (layout.base == FrameLayout::Base::none || offset > INT32_MAX ||
      (layout.fp_slot != 0 &&
       !rule.save(architecture.fp, static_cast<int64_t>(layout.fp_slot - cfa)))) {
    return std::nullopt;
  }
  return rule;
}

}  // namespace

/// What a guess has shown that may serve later walks.
struct Walker::Lesson {
  WideRule rule{WideRule::Kind::no_tables};
  StackInputs inputs;
};

/// `known` is the cached rule, if there is one. What the code shows is cached for any process, and
/// what the stack shows only for this one.
[[gnu::noinline]] Step Walker::step_without_tables(Frame& frame, const WideRule* known) const {
  if (known != nullptr && known->kind == WideRule::Kind::analyzed &&
      step_as_before(frame, *known).is_taken())
    return Step::taken();
  Lesson learnt;
  if (known != nullptr && known->kind == WideRule::Kind::planted) learnt.rule = *known;

  const arch::CallSite at{
      frame.pc, frame.sp,
      stack != nullptr ? read(frame.registers[architecture.fp]).value_or(0) : 0};
  if (stack != nullptr && known != nullptr && !frame.is_interrupted()) {
    if (const Address caller = recall_frame_record(*stack, at))
      return step_by_frame_record(frame, at.fp, caller);
    if (const std::optional<StopReason> reason = recall_dead_end(*stack, at)) return *reason;
  }
  ++counts.guesses;
  const FrameAddress key = frame.address();
  const Step outcome = step_by_guess(frame, learnt);
  if (stack != nullptr && outcome.ended() && key.is_return_address())
    note_dead_end(*stack, at, learnt.inputs, outcome.reason());
  const bool is_news = learnt.rule.kind == WideRule::Kind::analyzed
                           ? known == nullptr || learnt.rule != *known
                           : known == nullptr && stack != nullptr;
  const Address code = key.for_lookup();
  if (is_news && can_read(memory, code))
    remember(key, learnt.rule, tables.lifetime_without_row(code));
  return outcome;
}

Step Walker::step_as_before(Frame& frame, const WideRule& analyzed) const {
  const Address base = analyzed.cfa_slot == architecture.sp
                           ? frame.sp
                           : read(frame.registers[architecture.fp]).value_or(0);
  const Address cfa = base + static_cast<uint64_t>(analyzed.cfa_offset);
  const std::optional<int64_t> fp_offset = analyzed.offset_of(architecture.fp);
  const FrameLayout layout{cfa - word_size,
                           fp_offset ? cfa + static_cast<uint64_t>(*fp_offset) : 0};
  uint64_t caller = 0;
  if (layout.return_address_slot < frame.sp ||
      !read_slot(frame, layout.return_address_slot, analyzed.cfa_slot, caller) ||
      !is_return_address(caller)) {
    return StopReason::no_unwind_info;
  }
  return step_by_layout(frame, layout, caller);
}

Step Walker::step_by_guess(Frame& frame, Lesson& learnt) const {
  if (learnt.rule.kind == WideRule::Kind::planted) {
    learnt.inputs.has_searched = true;
    return step_past_pushed_word(frame, PushedWord::function);
  }
  if (step_by_analysis(frame, learnt).is_taken()) return Step::taken();
  if (frame.is_interrupted() && step_out_of_leaf(frame).is_taken()) return Step::taken();
  if (!frame.is_interrupted() && !can_read(memory, frame.pc - 1)) {
    // In this process a trampoline can always be read.
    if (stack == nullptr && is_at_signal_context(*this, frame)) return step_over_signal(frame);
    if (!follows_undescribed_pushes(*this, frame)) return StopReason::bad_return_address;
  }
  const Step outcome = step_by_frame_pointer(frame);
  if (outcome.ended() && !frame.is_interrupted() &&
      (follows_call(architecture, memory, frame.pc) == false || !can_read(memory, frame.pc - 1)))
    return StopReason::bad_return_address;
  return outcome;
}

/// For a word that marks a fiber's start unless assembly has pushed it. A new fiber may inherit the
/// frame pointer of the code that made it, so a good frame record is not enough to tell.
[[gnu::noinline]] Step Walker::step_past_pushed_word(Frame& frame, PushedWord word) const {
  const Result<uint64_t> fp = read(frame.registers[architecture.fp]);
  if (!fp && fp.error().kind == ErrorKind::not_found) return StopReason::no_unwind_info;
  const Address caller = fp ? recorded_caller(frame, *fp) : 0;
  if (caller == 0) return StopReason::end_of_stack;

  bool is_pushed = word == PushedWord::null || follows_undescribed_pushes(*this, frame);
  // If the tables tell of some pushes, the assembly's own return address still lies close above.
  const Address end = std::min(frame.sp + compared_stack_size, *fp);
  for (Address slot = frame.sp; !is_pushed && slot < end; slot += word_size) {
    uint64_t value = 0;
    is_pushed = memory.read_word(slot, value) && is_return_address(value & code_mask);
  }
  if (!is_pushed) return StopReason::end_of_stack;
  if (stack != nullptr) frame_record_fact({frame.pc, frame.sp, *fp}, caller).note();
  return step_by_frame_record(frame, *fp, caller);
}

[[gnu::noinline]] Step Walker::step_by_analysis(Frame& frame, Lesson& learnt) const {
  const std::optional<CodePosition> at = position_in_code(*this, frame);
  if (!at) return StopReason::no_unwind_info;
  learnt.inputs.has_searched = true;
  const std::optional<FrameLayout> layout = analyze_code(memory, *at, &learnt.inputs.rejected_slot);
  if (!layout) return StopReason::no_unwind_info;
  const uint8_t base_slot =
      layout->base == FrameLayout::Base::sp ? architecture.sp : architecture.fp;
  uint64_t caller = 0;
  if (!read_slot(frame, layout->return_address_slot, base_slot, caller) ||
      !is_return_address(caller))
    return StopReason::no_unwind_info;
  learnt.rule = rule_for(architecture, *at, *layout).value_or(learnt.rule);
  return step_by_layout(frame, *layout, caller);
}

Step Walker::step_by_layout(Frame& frame, const FrameLayout& layout, Address caller) const {
  const Address sp = layout.return_address_slot + word_size;
  const bool may_have_saved = layout.return_address_slot != frame.sp;
  const Step outcome =
      advance(frame, {.address = FrameAddress::after_call(caller), .sp = sp, .is_guess = true});
  if (outcome.ended()) return outcome;
  const Location fp = layout.fp_slot != 0 ? Location{Location::Kind::memory, layout.fp_slot}
                                          : frame.registers[architecture.fp];
  if (may_have_saved) frame.registers.forget_all();
  frame.registers.set(architecture.fp, fp);
  frame.registers.set(architecture.sp, {Location::Kind::value, sp});
  frame.registers.set(architecture.pc, {Location::Kind::memory, layout.return_address_slot});
  return Step::taken();
}

/// Serves a function that has no frame or has yet to make one, and a call through a bad pointer.
Step Walker::step_out_of_leaf(Frame& frame) const {
  const bool in_register = architecture.has_link_register();
  const Location source = in_register ? frame.registers[architecture.return_address]
                                      : Location{Location::Kind::memory, frame.sp};
  const Address caller = read(source).value_or(0) & code_mask;
  if (!is_return_address(caller) || is_refuted(*this, frame, frame.sp))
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
  const Step outcome = advance(frame, {.address = FrameAddress::after_call(caller),
                                       .sp = sp,
                                       .is_read_from_stack = !in_register,
                                       .is_guess = pc_is_readable});
  if (outcome.ended()) return outcome;
  // The link register says nothing of how far the function has moved sp.
  frame.sp_is_estimate = in_register && pc_is_readable;
  frame.registers.set(architecture.sp, {Location::Kind::value, sp});
  frame.registers.set(architecture.pc, source);
  return Step::taken();
}

Address Walker::recorded_caller(const Frame& frame, Address fp) const {
  uint64_t word = 0;
  const bool has_record = may_have_frame_record(frame.sp, fp) &&
                          read_slot(frame, fp + word_size, architecture.fp, word) &&
                          is_return_address(word & code_mask);
  return has_record ? word & code_mask : 0;
}

Step Walker::step_by_frame_pointer(Frame& frame) const {
  const Address fp = read(frame.registers[architecture.fp]).value_or(0);
  const Address caller = recorded_caller(frame, fp);
  if (caller == 0 || is_refuted(*this, frame, fp + word_size)) return StopReason::no_unwind_info;
  if (stack != nullptr && !frame.is_interrupted())
    frame_record_fact({frame.pc, frame.sp, fp}, caller).note();
  return step_by_frame_record(frame, fp, caller);
}

Step Walker::step_by_frame_record(Frame& frame, Address fp, Address caller) const {
  const Address sp = fp + 2 * word_size;
  const Step outcome =
      advance(frame, {.address = FrameAddress::after_call(caller), .sp = sp, .is_guess = true});
  if (outcome.ended()) return outcome;
  // An AArch64 frame record may lie anywhere in its frame.
  frame.sp_is_estimate = architecture.has_link_register();
  frame.registers.forget_all();
  frame.registers.set(architecture.fp, {Location::Kind::memory, fp});
  frame.registers.set(architecture.sp, {Location::Kind::value, sp});
  frame.registers.set(architecture.return_address, {Location::Kind::memory, fp + word_size});
  frame.registers.set(architecture.pc, {Location::Kind::memory, fp + word_size});
  return Step::taken();
}

}  // namespace unspool::unwind
