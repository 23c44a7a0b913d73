#include "crash/preload/relay.hpp"

#include <ucontext.h>

#include "crash/handler.hpp"
#include "crash/handler_scope.hpp"
#include "crash/preload/actions.hpp"
#include "crash/preload/children/children.hpp"
#include "crash/preload/deliveries.hpp"
#include "crash/preload/masks.hpp"
#include "crash/preload/thread_state.hpp"
#include "crash/preload/threads.hpp"
#include "crash/preload/wrapper.hpp"
#include "crash/reporting/guard.hpp"

namespace unspool::preload {
namespace {

using arch::SignalArrival;
using crash::mask_in;
using crash::set_of;
using crash::was_sent;

/// Marks that are added to the number of an arrival's entry.
constexpr size_t has_no_room = size_t{1} << 16;
constexpr size_t is_chained = size_t{1} << 17;

const ProgramAction& action_for(size_t entry) { return action_of_entry(entry % has_no_room); }

/// Where the kernel would have put the top of the signal's frame; 0 to leave it where it is.
Address proper_top(const SignalArrival& arrival, const ProgramAction& action,
                   AddressRange alternate) {
  const crash::SignalStacks stacks{.interrupted_sp = arch::interrupted_sp(arrival.context),
                                   .frame = to_address(&arrival),
                                   .alternate = alternate};
  if (is_under_valgrind() || !stacks.has_switched()) return 0;
  if ((action.flags & SA_ONSTACK) == 0) return stacks.top_on_interrupted_stack();
  const ThreadState* state = own_state();
  const bool is_ours =
      state != nullptr && state->stack != nullptr && state->stack->range == alternate;
  return is_ours && !is_go_running() ? stacks.top_on_own_alternate(range_of(state->small_stack))
                                     : 0;
}

/// Gives the handler the mask that the program has asked for, where the kernel's differs.
void set_handler_mask(int signal, void* context, const ProgramAction& action, SignalSet before) {
  const SignalSet unhidden =
      crash::needed_set() & (is_go_running() ? crash::every_signal : mask_in(context));
  const SignalSet kernel =
      kernel_mask(before | action.blocks(signal), unhidden, MaskLife::one_handler);
  if (action.may_be_misplaced(signal) ||
      kernel != (mask_in(context) | with_faults_hidden(action.blocks(signal)))) {
    crash::set_signal_mask(kernel);
  }
}

/// Keeps a hidden signal pending, by blocking it in earnest.
[[gnu::noinline]] void put_off(const siginfo_t& info, void* context) {
  crash::set_signal_mask(crash::every_signal);
  const SignalSet mask = mask_in(context);
  const SignalSet unhidden = (mask & crash::needed_set()) | set_of(info.si_signo);
  crash::set_mask_in(context, kernel_mask(program_mask(mask), unhidden));
  if (crash::is_for_one_thread(info)) return crash::send_again(info);
  // Another thread may be waiting for it.
  crash::send_to_process_again(info);
}

/// Reports the signal, unless that only passes on the death of a child.
void report(const crash::Incident& incident) {
  if (!is_passed_on(*incident.crash, incident.context)) crash::report_incident(incident);
}

void hold_back_others(int signal, void* context) {
  crash::set_mask_in(context, mask_in(context) | crash::late_signals(signal));
}

[[gnu::noinline]] void report_death(const siginfo_t& cause, void* context) {
  const bool is_own_doing = !was_sent(cause) || crash::is_from_this_process(cause);
  // A handler that aborts, faults or raises its signal again is not the cause.
  const Delivery* first = is_own_doing ? outermost_delivery(context) : nullptr;
  if (first == nullptr) return report({&cause, context, true});
  report({first->info, first->context, true, was_sent(cause) ? nullptr : &cause, context});
}

[[gnu::noinline]] void die(const siginfo_t& info, void* context) {
  const crash::HandlerScope scope;
  if (crash::is_spared(info)) return;
  report_death(info, context);
  crash::die_on_return(info, context);
}

/// The kernel would have found the stack full, and have killed the process with SIGSEGV.
void on_no_room(int signal, siginfo_t* info, void* context) {
  if (signal == SIGSEGV && !was_sent(*info)) return die(*info, context);
  const crash::HandlerScope scope;
  *info = {};
  info->si_signo = SIGSEGV;
  info->si_code = SEGV_MAPERR;
  info->si_addr = to_pointer(arch::interrupted_sp(context) - arch::red_zone_size - 1);
  report_death(*info, context);
  info->si_code = SI_KERNEL;
  crash::die_on_return(*info, context);
}

/// Whether the process is about to die, now that the program's handler has returned, in a way that
/// would not tell the cause: `abort` goes past us, and a signal raised anew has lost its details.
[[gnu::noinline]] bool is_doomed(int signal, const void* context, bool was_any_reset) {
  // A crash handler that the program has linked leaves the kernel with the real default action.
  if (is_raised_by_abort(signal, context)) return crash::action_of(signal).has_handler();
  return was_any_reset && (crash::pending_signals() & set_of(signal)) != 0 && is_posing(signal);
}

/// Runtimes such as .NET look in the context to tell which stack they are on. The kernel takes its
/// alternate stack back from there when the handler returns.
[[gnu::always_inline]] inline void deliver_with_own_stack_shown(crash::Handler handler, int signal,
                                                                siginfo_t* info, void* context) {
  const ThreadState* state = own_state();
  stack_t& shown = static_cast<ucontext_t*>(context)->uc_stack;
  const stack_t kernels = shown;
  const bool is_moved = state != nullptr && state->stack != nullptr &&
                        state->stack->range == range_of(kernels) &&
                        !state->stack->range.contains(to_address(&kernels));
  if (is_moved)
    shown = state->small_stack.ss_size != 0 ? state->small_stack : stack_t{.ss_flags = SS_DISABLE};
  deliver(handler, signal, info, context);
  if (is_moved) shown = kernels;
}

void on_fatal_signal(int signal, siginfo_t* info, void* context, size_t entry) {
  const ProgramAction& action = action_for(entry);
  // This needs no thread-local storage, and so comes first.
  if (!action.has_handler() && !was_sent(*info)) return die(*info, context);
  const SignalSet before = (entry & is_chained) == 0 ? interrupted_mask(signal, context) : 0;
  const crash::SignalFate fate = crash::fate_of({signal, was_sent(*info), before}, action);
  if (fate == crash::SignalFate::die) return die(*info, context);
  if (fate != crash::SignalFate::run_handler) {
    // `abort` goes on to end the process, past us.
    if (is_raised_by_abort(signal, context)) {
      report_death(*info, context);
      hold_back_others(signal, context);
    } else if (fate == crash::SignalFate::stay_pending) {
      put_off(*info, context);
    }
    return;
  }

  const HandlerRoom nesting = note_nesting(*info, context);
  if (nesting == HandlerRoom::is_last) report_signal_being_handled();
  if (nesting == HandlerRoom::has_overflowed_unexpectedly) return die(*info, context);
  if (nesting == HandlerRoom::has_overflowed) {
    crash::set_signal_mask(crash::every_signal);
    return crash::die_on_return(*info, context);
  }

  const unsigned resets_before = reset_count();
  if ((action.flags & SA_RESETHAND) != 0) reset_action(signal);
  ThreadState* state = own_state();
  const MaskNotes notes = state != nullptr ? state->masks : MaskNotes();
  if ((entry & is_chained) == 0) set_handler_mask(signal, context, action, before);
  deliver_with_own_stack_shown(action.handler, signal, info, context);
  if (is_doomed(signal, context, reset_count() != resets_before)) {
    crash::set_signal_mask(crash::every_signal);
    if (!report_signal_being_handled()) report({info, context, false});
    hold_back_others(signal, context);
  }
  if (state != nullptr) state->masks = notes;
}

void on_dump_signal(int signal, siginfo_t* info, void* context, size_t entry) {
  if (signal == crash::dump_signal()) return crash::report_incident({nullptr, context, false});
  // The program has chosen another since.
  crash::set_action(signal, {action_for(entry).handler});
  crash::send_again(*info);
}

void do_nothing(int /*signal*/, siginfo_t* /*info*/, void* /*context*/) {}

}  // namespace

int64_t place_signal(SignalArrival& arrival) asm("unspool_place_signal");
Address start_handler(SignalArrival& arrival) asm("unspool_start_handler");

int64_t place_signal(SignalArrival& arrival) {
  const ProgramAction& action = action_for(arrival.entry);
  if (!arch::is_from_kernel(arrival)) {
    arrival.entry |= is_chained;
    return 0;
  }
  if (!action.has_handler() || !action.may_be_misplaced(arrival.signal)) return 0;
  const AddressRange alternate = range_of(static_cast<ucontext_t*>(arrival.context)->uc_stack);
  // No handler will run, and the stack that it asks for may hold the frame of an earlier crash.
  if ((set_of(arrival.signal) & crash::needed_set() & program_mask(mask_in(arrival.context))) !=
          0 &&
      !was_sent(*arrival.info))
    return 0;
  const Address top = proper_top(arrival, action, alternate);
  if (top == 0) return 0;
  const Address end = align_up(alternate.end, sizeof(Address));
  const Address start = arch::moved_frame_start(arrival, end, top);
  if (arch::copy_signal_frame(arrival, end, start))
    return static_cast<int64_t>(start - to_address(&arrival));
  const ThreadState* state = own_state();
  const bool may_stay =
      (action.flags & SA_ONSTACK) != 0 && state != nullptr && state->is_stack_lent;
  if (!may_stay) arrival.entry |= has_no_room;
  return 0;
}

Address start_handler(SignalArrival& arrival) {
  const auto address_of = [](auto* function) { return reinterpret_cast<Address>(function); };
  const ProgramAction& action = action_for(arrival.entry);
  if (arrival.info == nullptr || arrival.context == nullptr) {
    return address_of(action.has_handler() ? action.handler : do_nothing);
  }
  if (crash::is_fatal(arrival.signal) &&
      ((!was_sent(*arrival.info) && arch::abandon_frame_copy(arrival.context)) ||
       crash::Guard::takes(*arrival.info))) {
    return address_of(do_nothing);
  }
  if ((arrival.entry & has_no_room) != 0) return address_of(on_no_room);
  if (crash::is_fatal(arrival.signal)) return address_of(on_fatal_signal);
  if (!action.has_handler()) return address_of(on_dump_signal);
  if ((arrival.entry & is_chained) == 0) {
    set_handler_mask(arrival.signal, arrival.context, action,
                     interrupted_mask(arrival.signal, arrival.context));
  }
  return address_of(action.handler);
}

bool report_signal_being_handled() {
  const Delivery* first = outermost_delivery(nullptr);
  if (first != nullptr) report({first->info, first->context, false});
  return first != nullptr;
}

bool report_signal_before_end(int last_signal) {
  const Delivery* first = outermost_delivery(nullptr);
  if (first == nullptr) return false;
  const SignalSet mask = crash::block(crash::every_signal);
  report({first->info, first->context, false});
  crash::set_signal_mask(mask | crash::late_signals(last_signal));
  return true;
}

void report_signal_before_exec() {
  const Delivery* first = outermost_delivery(nullptr);
  if (first != nullptr && first->info->si_signo != SIGSYS)
    report({first->info, first->context, false});
}

}  // namespace unspool::preload
