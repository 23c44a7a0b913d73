#include "crash/preload/actions.hpp"

#include <optional>

#include "arch/signal_frame.hpp"
#include "crash/handler.hpp"
#include "crash/preload/children/children.hpp"
#include "crash/preload/ignored.hpp"
#include "crash/preload/masks.hpp"
#include "crash/preload/sampling/timers.hpp"
#include "crash/preload/wrapper.hpp"
#include "process/local/loader.hpp"
#include "unwind/tables/local_tables.hpp"

namespace unspool::preload {
namespace {

using crash::Handler;
using crash::set_of;
using Sigaction = struct sigaction;
using PlainHandler = void (*)(int);

/// The first is the default action as a process starts with it.
constinit struct {
  ProgramAction action;
  std::atomic<bool> is_ready;
} entries[arch::signal_entry_count] = {{{}, {true}}};
std::atomic<size_t> entry_count{1};

/// For each signal, the relayed action that was set last. With SA_RESETHAND the kernel resets
/// only the handler, and keeps our flags and mask.
std::atomic<const ProgramAction*> last_set[65];
std::atomic<unsigned> resets;
/// The dump signal from the environment, whose handler poses as the default too.
int posing_dump_signal;
std::atomic<Handler> go_like_fault_handler;
std::atomic<bool> has_seen_go;

Handler handler_of_entry(size_t entry) {
  return reinterpret_cast<Handler>(crash::relay_handlers.start + entry * arch::signal_entry_size);
}

/// Null unless the handler is one of the entries.
const ProgramAction* action_behind(auto handler) {
  const auto address = reinterpret_cast<Address>(handler);
  if (!crash::relay_handlers.contains(address)) return nullptr;
  return &action_of_entry((address - crash::relay_handlers.start) / arch::signal_entry_size);
}

/// The last entries are for when all others are taken. Each serves one signal, whatever its action.
constexpr size_t shared_entry_count = arch::signal_entry_count - 32;

/// Nothing for a signal that is not fatal, once all are taken.
std::optional<size_t> entry_for(int signal, const ProgramAction& action) {
  for (size_t entry = 0; entry < shared_entry_count; ++entry) {
    if (size_t count = entry;
        entry_count == entry && entry_count.compare_exchange_strong(count, entry + 1)) {
      entries[entry].action = action;
      entries[entry].is_ready = true;
    }
    if (entries[entry].is_ready && entries[entry].action == action) return entry;
  }
  if (!crash::is_fatal(signal)) return std::nullopt;
  entries[shared_entry_count + signal].action = action;
  return shared_entry_count + signal;
}

/// Go gives one handler, with just these flags and a full mask, to faults and to other signals.
/// Unlike C code, it has no unwind tables in memory.
void look_for_go(int signal, const ProgramAction& action) {
  constexpr unsigned flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  if ((action.flags & flags) != flags || (~action.mask & crash::fatal_set) != 0) return;
  if (signal == SIGSEGV) go_like_fault_handler = action.handler;
  if ((signal != SIGPIPE && signal != SIGURG) || action.handler != go_like_fault_handler) return;
  const auto address = reinterpret_cast<Address>(action.handler);
  const Result<process::LocalModule> module = process::find_local_module(address);
  if (!module || !unwind::find_loaded_fde(*module, address)) has_seen_go = true;
}

void set_mask(Sigaction& action, crash::SignalSet mask) {
  std::memcpy(&action.sa_mask, &mask, sizeof mask);
}

Sigaction relayed_default(size_t entry) {
  Sigaction action{};
  action.sa_sigaction = handler_of_entry(entry);
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  set_mask(action, crash::every_signal);
  return action;
}

Sigaction for_kernel(int signal, Sigaction given) {
  if (action_behind(given.sa_handler) != nullptr) return given;
  const ProgramAction action{
      given.sa_sigaction,
      load<crash::SignalSet>(&given.sa_mask) & ~(set_of(SIGKILL) | set_of(SIGSTOP)),
      static_cast<unsigned>(given.sa_flags)};
  const bool is_fatal = crash::is_fatal(signal);
  if (!action.has_handler()) {
    if (is_fatal && !action.is_ignored()) ++resets;
    if (is_fatal && action.is_ignored()) note_ignored(signal);
    const bool poses = is_fatal || (signal == posing_dump_signal && !action.is_ignored());
    return poses ? relayed_default(entry_for(signal, action).value_or(0)) : given;
  }
  note_handled(signal);
  look_for_go(signal, action);
  const bool is_plain =
      !action.may_be_misplaced(signal) && (action.mask & (crash::needed_set() | marker)) == 0;
  const std::optional<size_t> entry =
      !is_fatal && (is_plain || has_seen_go) ? std::nullopt : entry_for(signal, action);
  if (!entry) return given;

  unsigned flags = action.flags | SA_SIGINFO | SA_NODEFER;
  if (is_fatal) flags &= ~unsigned{SA_RESETHAND};
  if (action.may_be_misplaced(signal)) {
    // Nothing may come between the signal and the move of its frame, except a fault in that move.
    flags |= SA_ONSTACK;
    set_mask(given, ~set_of(SIGSEGV));
  } else {
    set_mask(given, with_samples_let_in(with_faults_hidden(action.blocks(signal))));
  }
  given.sa_sigaction = handler_of_entry(*entry);
  given.sa_flags = static_cast<int>(flags);
  return given;
}

void restore_for_program(int signal, Sigaction& kernels) {
  const bool has_fired = kernels.sa_handler == SIG_DFL && (kernels.sa_flags & SA_RESETHAND) != 0;
  const ProgramAction* action =
      has_fired ? last_set[signal].load() : action_behind(kernels.sa_handler);
  if (action == nullptr) return;
  if (action == &entries[0].action) {
    kernels = {};
    return;
  }
  // The C library adds flags of its own, and `siginterrupt` changes one.
  unsigned ours = SA_SIGINFO | SA_NODEFER | SA_RESETHAND | SA_ONSTACK;
  if (!action->has_handler()) ours |= SA_RESTART;
  kernels.sa_flags =
      static_cast<int>((static_cast<unsigned>(kernels.sa_flags) & ~ours) | (action->flags & ours));
  if (!has_fired) kernels.sa_sigaction = action->handler;
  set_mask(kernels, action->mask);
}

PlainHandler for_program(PlainHandler kernels) {
  const ProgramAction* action = action_behind(kernels);
  return action == nullptr
             ? kernels
             : reinterpret_cast<PlainHandler>(reinterpret_cast<Address>(action->handler));
}

bool is_relayed_always(int signal) {
  return crash::is_fatal(signal) || signal == posing_dump_signal;
}

int exchange_action(int signal, const Sigaction* action, Sigaction* former);

}  // namespace

UNSPOOL_WRAPPER(int, sigaction, (int signal, const Sigaction* action, Sigaction* former)) {
  start();
  if (action != nullptr && action->sa_handler == SIG_DFL) note_reset(signal);
  return exchange_action(signal, action, former);
}

namespace {

int exchange_action(int signal, const Sigaction* action, Sigaction* former) {
  const bool is_to_be_ignored = action != nullptr && action->sa_handler == SIG_IGN;
  Sigaction relayed{};
  if (action != nullptr && signal > 0 && signal <= 64) {
    relayed = for_kernel(signal, *action);
    action = &relayed;
  }
  const int result = next_sigaction.get()(signal, action, former);
  if (result == 0 && former != nullptr) restore_for_program(signal, *former);
  if (result == 0 && action != nullptr) last_set[signal] = action_behind(relayed.sa_handler);
  if (result == 0 && is_to_be_ignored && crash::is_fatal(signal)) discard_if_pending(signal);
  return result;
}

/// The C library's functions of this kind go past our `sigaction`.
PlainHandler exchange_handler(PlainHandler (*next)(int, PlainHandler), int signal,
                              PlainHandler handler, unsigned flags) {
  start();
  if (!is_relayed_always(signal) || signal <= 0 || handler == SIG_ERR) {
    return for_program(next(signal, handler));
  }
  Sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  if ((flags & SA_NODEFER) == 0) set_mask(action, set_of(signal));
  Sigaction former{};
  return wrap_sigaction(signal, &action, &former) == 0 ? former.sa_handler : SIG_ERR;
}

}  // namespace

UNSPOOL_WRAPPER(PlainHandler, signal, (int number, PlainHandler handler)) {
  return exchange_handler(next_signal.get(), number, handler, SA_RESTART);
}
UNSPOOL_ALIAS(signal, bsd_signal);
UNSPOOL_ALIAS(signal, ssignal);

UNSPOOL_WRAPPER(PlainHandler, __sysv_signal, (int number, PlainHandler handler)) {
  return exchange_handler(next___sysv_signal.get(), number, handler, SA_RESETHAND | SA_NODEFER);
}
UNSPOOL_ALIAS(__sysv_signal, sysv_signal);

UNSPOOL_WRAPPER(int, sigignore, (int signal)) {
  if (!crash::is_fatal(signal)) return next_sigignore.get()(signal);
  Sigaction action{};
  action.sa_handler = SIG_IGN;
  return wrap_sigaction(signal, &action, nullptr);
}

/// It changes the mask as well as the action.
UNSPOOL_WRAPPER(PlainHandler, sigset, (int signal, PlainHandler handler)) {
  block_hidden_faults();
  const PlainHandler former = next_sigset.get()(signal, handler);
  hide_blocked_faults();
  if (Sigaction action{};
      is_relayed_always(signal) && wrap_sigaction(signal, nullptr, &action) == 0) {
    wrap_sigaction(signal, &action, nullptr);
  }
  return for_program(former);
}

const ProgramAction& action_of_entry(size_t entry) { return entries[entry].action; }

void pose_as_default_actions() {
  posing_dump_signal = crash::dump_signal();
  // A sanitizer that is loaded after us wraps the usual name, and has not started yet.
  auto* const exchange = NextFunction<int(int, const Sigaction*, Sigaction*)>(
                             process::is_glibc() ? "__sigaction" : "sigaction")
                             .get();
  const Sigaction ours = relayed_default(0);
  for (const int signal : crash::fatal_signals) {
    Sigaction former{};
    if (exchange(signal, &ours, &former) != 0 || former.sa_handler == SIG_DFL) continue;
    former = for_kernel(signal, former);
    exchange(signal, &former, nullptr);
  }
  if (Sigaction former{}; posing_dump_signal != 0 &&
                          exchange(posing_dump_signal, &ours, &former) == 0 &&
                          former.sa_handler == SIG_IGN) {
    // It gives dumps all the same, but is still passed on as ignored.
    note_ignored(posing_dump_signal);
    former = relayed_default(entry_for(posing_dump_signal, {former.sa_sigaction}).value_or(0));
    exchange(posing_dump_signal, &former, nullptr);
  }
}

bool stands_for_ignoring(Handler handler) {
  const ProgramAction* action = action_behind(handler);
  return action != nullptr && action->is_ignored();
}

bool is_posing(int signal) {
  const ProgramAction* action = action_behind(crash::action_of(signal).handler);
  return action != nullptr && action->handler == nullptr;
}

void reset_action(int signal) {
  Sigaction action{};
  if (wrap_sigaction(signal, nullptr, &action) != 0) return;
  action.sa_handler = SIG_DFL;
  exchange_action(signal, &action, nullptr);
}

unsigned reset_count() { return resets; }

bool is_go_running() { return has_seen_go; }

}  // namespace unspool::preload
