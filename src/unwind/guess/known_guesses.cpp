#include "unwind/guess/known_guesses.hpp"

#include "base/system.hpp"

namespace unspool::unwind {
namespace {

constexpr uint64_t word = sizeof(Address);

/// That no caller is found from this pc, whatever the stack holds, unless fp leads to one.
Fact dead_code_fact(Address pc) { return Fact::about(Fact::Topic::dead_end, pc); }

/// Its value is `record_only`, or else `searched` plus the index of a rejected slot.
Fact inputs_fact(const arch::CallSite& at) {
  return Fact::about(Fact::Topic::dead_end_inputs, at.pc, may_have_frame_record(at.sp, at.fp));
}

constexpr uint32_t record_only = 1;
constexpr uint32_t searched = 2;

/// That none is found with these words in the frame record, and in the rest of the inputs.
Fact dead_stack_fact(StackMemory& memory, const arch::CallSite& at, uint32_t inputs) {
  const auto known_word = [stack = memory.stack()](Address slot) {
    return stack.contains(slot, word) ? process::peek(slot) : 0;
  };
  uint64_t hash = at.sp % sys::min_page_size;
  const auto absorb = [&](Address slot, uint64_t value) {
    // What cannot be a return address makes no difference, and may differ between threads.
    const bool is_data = value < 16 * sys::min_page_size ||
                         value - at.sp + max_guessed_frame_size <= 2 * max_guessed_frame_size;
    if (!is_data) hash = Fact::absorb(hash + (slot - at.sp), value);
  };
  if (inputs >= searched) {
    for (Address slot = at.sp; slot != at.sp + compared_stack_size; slot += word)
      absorb(slot, known_word(slot));
    const Address rejected = at.sp + (inputs - searched) * word;
    if (uint64_t value = 0; rejected != at.sp && memory.read_word(rejected, value))
      absorb(rejected, value);
  }
  const bool has_record = may_have_frame_record(at.sp, at.fp);
  if (has_record) absorb(at.fp + word, known_word(at.fp + word));
  return Fact::about(Fact::Topic::dead_end, at.pc, hash, has_record ? at.fp - at.sp : 1);
}

}  // namespace

std::optional<StopReason> recall_dead_end(StackMemory& memory, const arch::CallSite& at) {
  uint32_t stop = may_have_frame_record(at.sp, at.fp) ? 0 : dead_code_fact(at.pc).value();
  if (stop == 0) {
    if (const uint32_t inputs = inputs_fact(at).value())
      stop = dead_stack_fact(memory, at, inputs).value();
  }
  return stop == 0 ? std::nullopt : std::optional(static_cast<StopReason>(stop - 1));
}

void note_dead_end(StackMemory& memory, const arch::CallSite& at, StackInputs inputs,
                   StopReason stop) {
  if (stop != StopReason::bad_return_address && stop != StopReason::no_unwind_info &&
      stop != StopReason::end_of_stack)
    return;
  // A fact's value is never 0.
  const auto reason = static_cast<uint16_t>(static_cast<uint16_t>(stop) + 1);
  const bool has_record = may_have_frame_record(at.sp, at.fp);
  // The fact would say nothing of words that a later walk could not compare.
  if (!memory.stack().contains(at.sp - 1) ||
      (has_record && !memory.stack().contains(at.fp + word, word))) {
    return;
  }
  // Code that follows no call is not analyzed.
  const bool has_searched = inputs.has_searched && stop != StopReason::bad_return_address;
  if (!has_searched && !has_record) return dead_code_fact(at.pc).note(reason);

  const uint64_t rejected = inputs.rejected_slot == 0 ? 0 : (inputs.rejected_slot - at.sp) / word;
  if (rejected > UINT16_MAX - searched) return;
  const auto coded = static_cast<uint16_t>(has_searched ? searched + rejected : record_only);
  inputs_fact(at).note(coded);
  dead_stack_fact(memory, at, coded).note(reason);
}

}  // namespace unspool::unwind
