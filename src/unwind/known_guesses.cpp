#include "unwind/known_guesses.hpp"

#include "base/system.hpp"

namespace unspool::unwind {
namespace {

constexpr uint64_t word = sizeof(Address);

/// That no caller is found from this pc, whatever the stack holds, unless fp leads to one.
Fact dead_code_fact(Address pc) { return Fact::about(Fact::Topic::dead_end, pc); }

/// That none is found with these words at the top of the stack and in the frame record.
Fact dead_stack_fact(const StackMemory& memory, const arch::CallSite& at) {
  constexpr uint64_t compared_size = 16 * word;
  const AddressRange stack = memory.stack();
  uint64_t hash = at.sp % sys::min_page_size;
  const auto absorb = [&](Address slot) {
    const uint64_t value = stack.contains(slot, word) ? target::peek(slot) : 0;
    // What cannot be a return address makes no difference, and may differ between threads.
    const bool is_data = value < 16 * sys::min_page_size ||
                         value - at.sp + max_guessed_frame_size <= 2 * max_guessed_frame_size;
    if (!is_data) hash = Fact::absorb(hash + (slot - at.sp), value);
  };
  for (uint64_t offset = 0; offset < compared_size; offset += word) absorb(at.sp + offset);
  const bool has_record = may_have_frame_record(at.sp, at.fp);
  if (has_record) absorb(at.fp + word);
  return Fact::about(Fact::Topic::dead_end, at.pc, hash, has_record ? at.fp - at.sp : 1);
}

}  // namespace

std::optional<StopReason> recall_dead_end(const StackMemory& memory, const arch::CallSite& at) {
  uint32_t stop = may_have_frame_record(at.sp, at.fp) ? 0 : dead_code_fact(at.pc).value();
  if (stop == 0) stop = dead_stack_fact(memory, at).value();
  return stop == 0 ? std::nullopt : std::optional(static_cast<StopReason>(stop));
}

void note_dead_end(const StackMemory& memory, const arch::CallSite& at, StopReason stop) {
  const bool has_record = may_have_frame_record(at.sp, at.fp);
  // The fact would say nothing of words that a later walk could not compare.
  if (!memory.stack().contains(at.sp - 1) ||
      (has_record && !memory.stack().contains(at.fp + word, word))) {
    return;
  }
  // Code that follows no call is not analyzed.
  const bool is_dead_code = stop == StopReason::bad_return_address && !has_record;
  if (stop == StopReason::bad_return_address || stop == StopReason::no_unwind_info)
    (is_dead_code ? dead_code_fact(at.pc) : dead_stack_fact(memory, at))
        .note(static_cast<uint8_t>(stop));
}

}  // namespace unspool::unwind
