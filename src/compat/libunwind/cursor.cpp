// Starting a walk, and stepping.

#include "compat/libunwind/cursor.hpp"

#include "arch/resume.hpp"
#include "unwind/fast/compact_walk.hpp"
#include "unwind/guess/code_patterns.hpp"
#include "unwind/guess/plt.hpp"
#include "unwind/tables/portable_row.hpp"

namespace unspool::libunwind {
namespace {

using arch::host;
using unwind::AddressKind;
using unwind::Frame;
using unwind::Location;
using unwind::Step;
using unwind::StopReason;
using unwind::Walker;

void locate_vectors(Frame& frame, Address context) {
  for (size_t slot = first_vector_slot; slot < writable_slots; ++slot) {
    frame.registers.set(
        slot, {Location::Kind::memory, context + context_offset_of(register_of_slot(slot))});
  }
}

/// The original's unw_getcontext leaves out d8 to d15, which most likely have not changed since.
void start_vectors(Frame& frame, Address context) {
  if (load<uint32_t>(to_pointer(context + context_vector_record)) == vector_record_magic) {
    return locate_vectors(frame, context);
  }
  arch::PreservedVectors now{};
  arch::save_vectors(now);
  for (size_t index = 0; index < now.size(); ++index) {
    frame.registers.set(first_vector_slot + index, {Location::Kind::value, now[index]});
  }
}

/// Crash handlers often pass a signal's context without the flag. On x86-64 one from getcontext is
/// known by its `fpregs`, which spares the usual walk a look at the code.
bool is_interrupted(Cursor& cursor) {
  constexpr size_t fpregs = 224;
  constexpr size_t own_fpregs = 424;
  if (is_aarch64 || process::peek(cursor.context + fpregs) == cursor.context + own_fpregs) {
    return false;
  }
  return unwind::follows_call(host, cursor.local.memory, cursor.frame.pc) != true;
}

[[gnu::noinline]] int init_local(unw_cursor_t* opaque, const void* registers, AddressKind kind) {
  Cursor& cursor = *new (opaque) Cursor;
  const Address context = cursor.context = to_address(registers);
  Frame& frame = cursor.frame;
  frame.pc = process::peek(context + host.context_offsets[host.pc]);
  frame.sp = process::peek(context + host.context_offsets[host.sp]);
  frame.detours = unwind::Detours(frame.sp);
  unwind::start_at_context(cursor.local, arch::call_site(), frame.sp);
  cursor.local.memory.use_context(context);
  frame.pc_kind = kind == AddressKind::return_address && is_interrupted(cursor)
                      ? AddressKind::interrupted
                      : kind;
  frame.locate_in_context(host, context);
  if (is_aarch64) start_vectors(frame, context);
  return 0;
}

[[gnu::noinline]] int code_for_stop(Cursor& cursor, const Walker& walker, StopReason stop) {
  Frame& frame = cursor.frame;
  // Both ABIs end the chain with a null frame pointer, for code that cannot say so otherwise.
  if (stop == StopReason::end_of_stack ||
      (stop == StopReason::no_unwind_info &&
       walker.read(frame.registers[host.fp]).value_or(1) == 0)) {
    frame.pc = 0;
    frame.pc_kind = AddressKind::return_address;
    frame.registers.set(host.pc, {Location::Kind::value, 0});
    return 0;
  }
  if (stop == StopReason::no_unwind_info) return -UNW_ENOINFO;
  if (stop == StopReason::bad_return_address) return -UNW_EINVALIDIP;
  if (stop == StopReason::bad_unwind_info && cursor.is_local()) {
    unwind::FoundRow found;
    const int code = code_of(walker.tables.find_row(cursor.lookup_address(), found));
    if (code == -UNW_EBADVERSION) return code;
  }
  return -UNW_EBADFRAME;
}

[[gnu::noinline]] void note_signal(Cursor& cursor, Address pc, Address sp) {
  cursor.trampoline_pc = pc;
  cursor.trampoline_sp = sp;
  cursor.context = sp + host.signal_context_offset;
  if (is_aarch64) locate_vectors(cursor.frame, cursor.context);
}

void forget_last_frame(Cursor& cursor) {
  cursor.is_first = cursor.is_described = false;
  cursor.context = cursor.left_call = 0;
}

/// Follows each step that succeeds, from a frame that had this pc and sp.
int note_step(Cursor& cursor, Address pc, Address sp) {
  forget_last_frame(cursor);
  if (cursor.frame.is_interrupted()) [[unlikely]]
    note_signal(cursor, pc, sp);
  return 1;
}

template <class Stepper>
int step_cursor(Cursor& cursor, const Stepper& step) {
  const Address pc = cursor.frame.pc;
  const Address sp = cursor.frame.sp;
  if (pc == 0 && !cursor.frame.is_interrupted()) return 0;
  return with_walker(cursor, [&](const Walker& walker) {
    const Step outcome = step(walker);
    return outcome.ended() ? code_for_stop(cursor, walker, outcome.reason())
                           : note_step(cursor, pc, sp);
  });
}

[[gnu::noinline]] int step_any(Cursor& cursor) {
  return step_cursor(cursor, [&](const Walker& walker) {
    Frame& frame = cursor.frame;
    Step outcome = walker.step(frame);
    if (is_aarch64 && outcome.ended_with(StopReason::bad_unwind_info) && cursor.is_first &&
        !frame.is_interrupted()) {
      // A signal's context, given without the flag, may have its return address in x30 still.
      frame.pc_kind = AddressKind::interrupted;
      outcome = walker.step(frame);
      if (outcome.ended()) frame.pc_kind = AddressKind::return_address;
    }
    return outcome;
  });
}

[[gnu::noinline]] int step_otherwise(Cursor& cursor) {
  const Address pc = cursor.frame.pc;
  const Address sp = cursor.frame.sp;
  if (!cursor.is_local() || pc == 0 || (is_aarch64 && cursor.is_first)) return step_any(cursor);
  const Step outcome = cursor.local.step(cursor.frame);
  return outcome.ended() ? code_for_stop(cursor, cursor.local.walker(), outcome.reason())
                         : note_step(cursor, pc, sp);
}

}  // namespace

int init_remote(unw_cursor_t* opaque, unw_addr_space_t space, void* arg) {
  if (space == nullptr) return -UNW_EINVAL;
  if (space->is_local) return init_local(opaque, arg, AddressKind::return_address);
  Cursor& cursor = *new (opaque) Cursor;
  cursor.remote = Connection::for_walk(*space, arg);
  RemoteProcess process(cursor.remote);
  Frame& frame = cursor.frame;
  if (!process.read(host.pc, frame.pc) || !process.read(host.sp, frame.sp)) {
    return process.explain(-UNW_EBADREG);
  }
  frame.detours = unwind::Detours(frame.sp);
  frame.pc_kind = AddressKind::interrupted;
  for (size_t slot = 0; slot < dwarf::slot_count; ++slot) {
    if ((host.tracked_slots >> slot & 1) == 0) continue;
    frame.registers.set(slot, {Location::Kind::thread_register, slot});
  }
  return 0;
}

}  // namespace unspool::libunwind

using namespace unspool;
using namespace unspool::libunwind;

int unw_init_local(unw_cursor_t* cursor, unw_context_t* context) {
  return init_local(cursor, context, AddressKind::return_address);
}

int unw_init_local2(unw_cursor_t* cursor, unw_context_t* context, int flags) {
  if (flags != 0 && flags != UNW_INIT_SIGNAL_FRAME) return -UNW_EINVAL;
  return init_local(
      cursor, context,
      flags == UNW_INIT_SIGNAL_FRAME ? AddressKind::interrupted : AddressKind::return_address);
}

int unw_init_remote(unw_cursor_t* /*cursor*/, unw_addr_space_t /*space*/, void* /*arg*/) {
  return -UNW_EINVAL;
}

// Where it starts in a cache line changes its speed by a sixth.
[[gnu::aligned(64)]] int unw_step(unw_cursor_t* opaque) {
  Cursor& cursor = cursor_of(opaque);
  if (!cursor.is_local() || !cursor.local.step_plainly(cursor.frame)) [[unlikely]]
    return step_otherwise(cursor);
  forget_last_frame(cursor);
  return 1;
}

int unw_reg_states_iterate(unw_cursor_t* opaque, unw_reg_states_callback callback, void* token) {
  Cursor& cursor = cursor_of(opaque);
  return with_walker(cursor, [&](const Walker& walker) {
    unwind::FoundRow found;
    int code = code_of(walker.tables.find_row(cursor.lookup_address(), found));
    const AddressRange function = found.function;
    for (Address address = function.start, end = 0; code == 0 && address < function.end;
         address = end) {
      unwind::PortableRow state;
      Status status = walker.tables.find_row(address, found);
      if (status) status = state.assign(found.row);
      end = std::max(found.row.range.end, address + 1);
      code = status ? callback(token, &state, sizeof state, address, end) : code_of(status);
    }
    return code;
  });
}

int unw_apply_reg_state(unw_cursor_t* opaque, void* state) {
  Cursor& cursor = cursor_of(opaque);
  // The caller's copy may have any alignment.
  auto row = load<unwind::PortableRow>(state);
  return step_cursor(
      cursor, [&](const Walker& walker) { return walker.step_by_row(cursor.frame, row.get()); });
}

int unw_is_signal_frame(unw_cursor_t* opaque) {
  Cursor& cursor = cursor_of(opaque);
  // On x86-64 the original tells of the tables that it has read last, which after a plain step are
  // those of the frame below. perf takes that to mean that the IP is no return address.
  if (!is_aarch64 && !cursor.is_described)
    return !cursor.is_first && cursor.frame.is_interrupted() ? 1 : 0;
  return with_walker(
      cursor, [&](const Walker& walker) { return walker.is_signal_frame(cursor.frame) ? 1 : 0; });
}

int unw_is_plt_entry(unw_cursor_t* opaque) {
  Cursor& cursor = cursor_of(opaque);
  return with_walker(cursor, [&](const Walker& walker) {
    return unwind::is_in_plt_entry(host, walker.memory, cursor.frame.pc) ? 1 : 0;
  });
}
