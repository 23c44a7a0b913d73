// Continuing execution in a frame.

#include "arch/resume.hpp"

#include "arch/aarch64/vector_length.hpp"
#include "compat/libunwind/cursor.hpp"
#include "unwind/guess/code_patterns.hpp"

namespace unspool::libunwind {
namespace {

using arch::host;
using unwind::Location;
using unwind::Walker;

/// A landing pad expects the arguments of the call that it replaces to be gone from the stack.
Address sp_to_resume_with(const Cursor& cursor, const Walker& walker) {
  unwind::FoundRow found;
  const bool is_diverted = cursor.left_call != 0 && cursor.left_call != cursor.frame.pc &&
                           walker.tables.find_row(cursor.left_call - 1, found);
  return cursor.frame.sp + (is_diverted ? found.row.arguments_size : 0);
}

struct State {
  uint64_t& operator[](size_t slot) {
    return slot < first_vector_slot ? general[slot] : vectors[slot - first_vector_slot];
  }

  arch::Registers general{};
  arch::PreservedVectors vectors{};
  /// A bit for each slot whose value is known.
  uint64_t known = 0;
};

int gather(const Cursor& cursor, const Walker& walker, State& state) {
  const unwind::Frame& frame = cursor.frame;
  if (frame.pc == 0) return -UNW_EINVALIDIP;
  if (frame.sp_is_estimate) return -UNW_EBADFRAME;
  for (size_t slot = 0; slot < writable_slots; ++slot) {
    const Location location = frame.registers[slot];
    const bool is_in_place =
        location.kind == Location::Kind::thread_register && location.word == slot;
    if (location.kind == Location::Kind::unknown || is_in_place) continue;
    const Result<uint64_t> value = walker.read(location);
    if (!value) return -UNW_EBADREG;
    state[slot] = *value;
    state.known |= uint64_t{1} << slot;
  }
  state[host.pc] = frame.pc;
  state[host.sp] = sp_to_resume_with(cursor, walker);
  state.known |= uint64_t{1} << host.pc | uint64_t{1} << host.sp;
  return 0;
}

/// Puts the state into the signal's frame, and makes it that of the handler's return. The kernel
/// then restores the signal mask, the flags and the floating-point registers too.
void return_through_signal(const Cursor& cursor, State& state) {
  const Address context = cursor.trampoline_sp + host.signal_context_offset;
  for (size_t slot = 0; slot < writable_slots; ++slot) {
    if ((state.known >> slot & 1) == 0) continue;
    const size_t offset = slot < first_vector_slot ? host.context_offsets[slot]
                                                   : context_offset_of(register_of_slot(slot));
    *to_pointer<uint64_t>(context + offset) = state[slot];
  }
  state[host.pc] = cursor.trampoline_pc;
  state[host.sp] = cursor.trampoline_sp;
}

/// The entry of the guarded control stack that returns to the frame with `sp`, given the entry for
/// `site`. 0 if that frame is on another stack or beyond a signal, where we cannot take the
/// processor.
[[gnu::noinline]] Address find_guarded_return(const arch::CallSite& site, Address entry,
                                              Address sp) {
  unwind::LocalWalk local;
  local.memory.start_at_caller(site.sp);
  unwind::Frame frame;
  frame.move_to(host, unwind::FrameAddress::after_call(site.pc), site.sp, site.fp);
  frame.set_vector_granules(arch::aarch64::own_vector_granules());
  for (; !frame.is_interrupted() && process::peek(entry) == frame.pc; entry += sizeof(Address)) {
    if (frame.sp == sp) return entry;
    if (local.step(frame).ended()) break;
  }
  return 0;
}

int resume_remote(unw_cursor_t* opaque) {
  Cursor& cursor = cursor_of(opaque);
  const auto resume = cursor.space().accessors.resume;
  if (resume == nullptr) return -UNW_EINVAL;
  RemoteProcess process(cursor.remote);
  State state;
  int code = process.explain(gather(cursor, process.walker(), state));
  for (size_t slot = 0; slot < writable_slots && code >= 0; ++slot) {
    if ((state.known >> slot & 1) == 0) continue;
    const int reg = register_of_slot(slot);
    unw_fpreg_t whole{};
    std::memcpy(&whole, &state[slot], sizeof(uint64_t));
    code = is_vector(reg) ? process.access_vector(reg, whole, true)
                          : process.access_register(reg, state[slot], true);
  }
  return code < 0 ? code : resume(&cursor.space(), opaque, cursor.remote.arg);
}

}  // namespace

[[gnu::noinline]] int resume_here(Cursor& cursor) {
  State state;
  const int code =
      with_walker(cursor, [&](const Walker& walker) { return gather(cursor, walker, state); });
  if (code < 0) return code;
  const bool passes_signal =
      cursor.trampoline_pc != 0 &&
      unwind::is_at_sigreturn(host, cursor.local.memory,
                              unwind::FrameAddress::after_call(cursor.trampoline_pc));
  Address guarded_return = arch::guarded_stack_pointer();
  if (guarded_return != 0) {
    if (passes_signal && !cursor.frame.is_interrupted()) return -UNW_EINVAL;
    guarded_return = find_guarded_return(arch::call_site(), guarded_return,
                                         passes_signal ? cursor.trampoline_sp : cursor.frame.sp);
    if (guarded_return == 0) return -UNW_EINVAL;
  }
  if (passes_signal) return_through_signal(cursor, state);
  arch::resume(state.general, state.vectors, guarded_return);
}

}  // namespace unspool::libunwind

using namespace unspool::libunwind;

int unw_resume(unw_cursor_t* opaque) {
  Cursor& cursor = cursor_of(opaque);
  return cursor.is_local() ? resume_here(cursor) : resume_remote(opaque);
}

int unw_setcontext(unw_context_t* context) {
  unw_cursor_t cursor;
  unw_init_local(&cursor, context);
  return resume_here(cursor_of(&cursor));
}
