#include "unwind/fast/stack_memory.hpp"

#include <ucontext.h>

#include "base/page_set.hpp"
#include "process/local/local_modules.hpp"
#include "unwind/guess/code_patterns.hpp"
#include "unwind/tables/local_tables.hpp"

namespace unspool::unwind {

/// In libunspool, where every copy of the engine finds it. Null in a program without that library.
[[gnu::weak, gnu::visibility("default")]] int is_stack_registered(
    const void* start, size_t size) asm("unspool_is_stack_registered");

namespace {

constexpr uint64_t page = sys::min_page_size;
/// A register that leads this far beyond the fixed part of its frame may point into a neighbouring
/// stack, which can be freed.
constexpr uint64_t max_unexplained_size = uint64_t{16} << 10;
/// A walk that has been led farther up by a step that was probed is taken to be on another stack.
constexpr uint64_t max_frame_size = uint64_t{1} << 20;

/// The pages to which a walk has stepped from the one below, as far as is known on the same stack.
constinit PageSet continuing_pages;
/// The pages beneath which a walk has ended, and to which no step from sp has led since.
constinit PageSet pages_past_stacks;

bool is_registered(AddressRange range) {
  return &is_stack_registered != nullptr &&
         is_stack_registered(to_pointer(range.start), range.size()) != 0;
}

AddressRange pages_below(Address end, uint64_t size) {
  return {align_down(end - size, page), align_up(end, page)};
}

[[gnu::noinline]] arch::ReservedStack read_reserved_stack(Address pc) {
  constexpr uint64_t max_code_size = uint64_t{32} << 10;
  const Result<process::LocalModule> module = process::find_local_module(pc - 1);
  if (!module) return {};
  const Result<dwarf::Fde> fde = find_local_fde(*module, pc - 1);
  if (!fde) return {};
  const Address start = fde->range.start;
  const Bytes segment = module->segment_at(start);
  if (segment.empty()) return {};
  const Bytes code = segment.subspan(start - to_address(segment.data()));
  return arch::host.reserved_stack(code.first(std::min({code.size(), pc - start, max_code_size})));
}

arch::ReservedStack reserved_stack(Address pc) {
  constexpr uint32_t known_bit = 1U << 15;
  constexpr uint32_t variable_bit = 1U << 14;
  const Fact fact = Fact::about(Fact::Topic::reserved_stack, pc);
  uint64_t value = fact.value();
  if (value == 0) {
    const arch::ReservedStack read = read_reserved_stack(pc);
    value = known_bit | (read.is_variable ? variable_bit : 0) |
            std::min(read.fixed_size, max_frame_size) / page;
    fact.note(static_cast<uint16_t>(value));
  }
  return {value % variable_bit * page, (value & variable_bit) != 0};
}

/// Whether the code of its function can account for the length of a step by a register.
bool is_plausible_size(const StackStep& step, AddressRange added) {
  const uint64_t size = step.slot - step.sp;
  if (size < max_unexplained_size) return true;
  const arch::ReservedStack reserved = reserved_stack(step.pc);
  return size < reserved.fixed_size + max_unexplained_size ||
         (reserved.is_variable && !pages_past_stacks.overlaps(added));
}

/// Some runtimes make a fiber by keeping a handler's frame on what was once the alternate stack.
/// The stack that such a signal has interrupted may be long gone.
bool is_handler_running(Address context, Address interrupted_sp) {
  constexpr uint32_t disarmed_in_handler = 1U << 31;
  const Address saved = context + offsetof(ucontext_t, uc_stack);
  const Address start = process::peek(saved + offsetof(stack_t, ss_sp));
  const AddressRange alternate{start, start + process::peek(saved + offsetof(stack_t, ss_size))};
  if (!alternate.contains(context) || alternate.contains(interrupted_sp) ||
      (process::peek(saved + offsetof(stack_t, ss_flags)) & disarmed_in_handler) != 0) {
    return true;
  }
  const Fact was_running = Fact::about(Fact::Topic::alternate_stack, start, alternate.end);
  if (was_running.is_known()) return true;
  stack_t now{};
  sys::call(SYS_sigaltstack, nullptr, &now);
  if (to_address(now.ss_sp) != start) return false;
  was_running.note();
  return true;
}

}  // namespace

bool StackMemory::enter_known_stack(Address sp) {
  const AddressRange own = process::extend_thread_stack(sp - margin);
  const bool is_own = own.contains(sp - margin, margin);
  is_registered_ = !is_own && trust_ != Trust::none && is_registered({sp - margin, sp});
  if (is_own || is_registered_) set_stack(is_own ? own : pages_below(sp, margin));
  return is_own || is_registered_;
}

void StackMemory::enter_running(Address sp) {
  // Our own frames lie in the margin.
  if (!enter_known_stack(sp)) set_stack(pages_below(sp, margin));
}

void StackMemory::pass_signal(Address context, Address sp) {
  if (stack().contains(context, general_registers_end)) use_context(context);
  if (trust_ != Trust::running) return;
  // The fault may have come from running on a stack that is gone.
  if (!reach(context, arch::fault_mark_end) || arch::may_have_faulted(to_pointer(context)))
    trust_ = Trust::registered;
  if (is_at(sp) || enter_known_stack(sp) || trust_ != Trust::running) return;
  if (!is_handler_running(context, sp)) {
    trust_ = Trust::registered;
    return;
  }
  const AddressRange pages = pages_below(sp, margin);
  const Fact was_stack = Fact::about(Fact::Topic::interrupted_stack, pages.start, pages.end);
  if (!was_stack.is_known()) {
    if (!reach(sp - margin, margin)) return;
    was_stack.note();
  }
  set_stack(pages);
}

bool StackMemory::move_elsewhere(Address sp) {
  if (enter_known_stack(sp)) return true;
  if (trust_ == Trust::running && (is_on_own_stack() || sp - stack().end > max_frame_size))
    trust_ = Trust::registered;
  if (!reach(sp - margin, margin)) return false;
  set_stack(pages_below(sp, margin));
  return true;
}

bool StackMemory::reach_higher(const StackStep& step) {
  // On AArch64 a frame may reach far above its return address, so sp may be past `stack()`.
  const uint64_t slack = arch::host.has_link_register() && !is_on_own_stack() ? max_frame_size : 0;
  const bool starts_here = step.sp - stack().start <= stack().size() + slack;
  if (trust_ == Trust::none || step.slot < step.sp || step.slot >= PageSet::address_limit ||
      (!starts_here && !move_elsewhere(step.sp))) {
    return false;
  }
  const AddressRange known = stack();
  const AddressRange needed = pages_below(step.slot + word, margin + word);
  if (needed.start < known.start) return false;
  if (needed.end <= known.end) return true;
  const AddressRange added{known.end, needed.end};
  if (is_on_own_stack()) return false;

  if (is_registered(added)) {
    is_registered_ = true;
  } else {
    if (is_registered_ || trust_ != Trust::running || added.size() > max_frame_size) return false;
    // A wrong return address in a function with a large frame would lead far, so a step that skips
    // a page must have been seen at this very place.
    const Fact size_was_seen =
        Fact::about(Fact::Topic::frame_size, step.pc,
                    step.slot - step.sp + (added.size() == page ? 0 : step.sp << 16));
    if (!continuing_pages.contains(added) || !size_was_seen.is_known()) [[unlikely]] {
      if (!is_sound(step, added)) return false;
      continuing_pages.insert(added);
      if (step.base == StackStep::Base::stack_pointer)
        pages_past_stacks.erase({step.sp, added.end});
      size_was_seen.note();
    }
  }
  set_stack({known.start, needed.end});
  return true;
}

/// Probes the added pages, and judges whether the step has stayed on its stack.
[[gnu::noinline]] bool StackMemory::is_sound(const StackStep& step, AddressRange added) {
  using enum StackStep::Base;
  if ((step.base == other_register && !is_plausible_size(step, added)) ||
      !reach(added.start, added.size()))
    return false;
  if (step.base == signal_frame) return true;
  // A fiber's entry whose tables do not say that it is the outermost frame points past the stack,
  // often to the very next word, which no call is aligned for.
  if (step.base == stack_pointer && step.slot == added.start && !arch::host.has_link_register())
    return false;
  const Address caller = process::peek(step.slot) & arch::host_code_mask();
  return caller != 0 && (is_return_address(caller) || process::is_module_code(caller));
}

[[gnu::noinline]] bool StackMemory::read_distant_slot(Address slot, uint64_t& value) {
  if (trust_ != Trust::none && is_registered({slot - margin, slot + word}))
    trust_range(pages_below(slot + word, margin + word));
  return read_word(slot, value);
}

bool StackMemory::still_trusts(Address sp, Address slot) {
  const AddressRange above{align_up(sp, page), slot + word};
  if (above.empty() || is_registered(above)) return true;
  return continuing_pages.contains(above) && !is_registered({above.start - 1, above.start}) &&
         !is_registered({above.start, above.start + 1});
}

Address StackMemory::regular_end() {
  if (!is_registered_)
    return trust_ == Trust::running ? continuing_pages.end_of_run(stack().end) : stack().end;
  for (uint64_t size = 4 * page; size >= page; size /= 2) {
    const AddressRange known = stack();
    if (is_registered({known.end, known.end + size})) set_stack({known.start, known.end + size});
  }
  return stack().end;
}

void StackMemory::note_top(Address sp) {
  const AddressRange next{align_up(sp, page), align_up(sp, page) + page};
  continuing_pages.erase(next);
  if (!pages_past_stacks.contains(next)) [[unlikely]]
    pages_past_stacks.insert(next);
}

bool StackMemory::is_new_return_address(Address pc) {
  if (stack().contains(pc) || !unwind::is_return_address(arch::host, *this, pc)) return false;
  Fact::return_address(pc).note();
  return true;
}

}  // namespace unspool::unwind
