#include "api/preload/relay.hpp"

#include <unspool/unspool.h>

#include <algorithm>

#include "api/next_function.hpp"
#include "base/address.hpp"
#include "crash/signals.hpp"

namespace unspool::preload {

using ForkHandler = void (*)();
[[gnu::weak, gnu::visibility("default")]] int register_at_fork(
    ForkHandler, ForkHandler, ForkHandler, void* library) asm("__register_atfork");

namespace {

using crash::Handler;
using Sigaction = struct sigaction;

constinit api::NextFunction<int(int, const Sigaction*, Sigaction*)> next_sigaction("sigaction");
constinit api::NextFunction<void()> library_abort("abort");

/// The program's handler, and the flags that the kernel's copy of its action has otherwise. It is
/// one word so that a signal never sees half of it. Zero is the default action.
struct Choice {
  uint64_t handler : 62;
  uint64_t wants_info : 1;
  uint64_t resets : 1;
};

/// Indexed by signal.
std::atomic<Choice> choices[32];
/// The crash handler's action, once libunspool.so has offered it.
constinit Sigaction crash_action{};
constinit thread_local bool is_collecting [[gnu::tls_model("initial-exec")]] = false;
/// The process that `choices` describes, as opposed to a vfork child; 0 until started.
std::atomic<int> owner;

/// The innermost call of a handler of the program's, unless that was left by `longjmp`.
struct Delivery {
  const siginfo_t* info;
  const void* context;
  Address return_address;
  /// A child that the handler forks has the same stack, but has not crashed.
  int process;
};
constinit thread_local Delivery delivery [[gnu::tls_model("initial-exec")]] = {};

void relay(int signal, siginfo_t* info, void* context);

bool is_relay(const Sigaction& action) { return action.sa_sigaction == relay; }

bool is_default(const Sigaction& action) {
  return action.sa_handler == SIG_DFL || is_relay(action);
}

/// The kernel keeps the program's mask and flags, so its handler runs just as it asked.
Sigaction for_kernel(const Sigaction& action) {
  if (action.sa_handler == SIG_IGN) return action;
  Sigaction relayed = is_default(action) ? crash_action : action;
  relayed.sa_sigaction = relay;
  relayed.sa_flags = (relayed.sa_flags | SA_SIGINFO) & ~static_cast<int>(SA_RESETHAND);
  return relayed;
}

Sigaction for_program(Sigaction action, Choice choice) {
  if (!is_relay(action)) return action;
  if (choice.handler == 0) return {};
  action.sa_sigaction = reinterpret_cast<Handler>(uint64_t{choice.handler});
  if (!choice.wants_info) action.sa_flags &= ~SA_SIGINFO;
  if (choice.resets) action.sa_flags |= static_cast<int>(SA_RESETHAND);
  return action;
}

Choice choice_of(const Sigaction& action) {
  if (is_default(action)) return {};
  return {reinterpret_cast<uint64_t>(action.sa_sigaction), (action.sa_flags & SA_SIGINFO) != 0,
          (action.sa_flags & SA_RESETHAND) != 0};
}

[[gnu::noinline]] void deliver(Handler handler, int signal, siginfo_t* info, void* context) {
  delivery = {info, context, to_address(__builtin_return_address(0)), crash::this_process_id()};
  handler(signal, info, context);
}

/// Out of line for its buffer. A program may well raise SIGABRT, handle it and go on.
[[gnu::noinline]] bool was_raised_by_abort(const void* context) {
  // More than any C library's `abort` has before its call of `raise`.
  constexpr uint64_t reach = 512;
  const auto start = reinterpret_cast<Address>(library_abort.get());
  uintptr_t addresses[6];
  const size_t count = unspool_capture_context(context, addresses, std::size(addresses), nullptr);
  return std::any_of(addresses, addresses + count,
                     [&](Address address) { return address - start < reach; });
}

/// Whether the process is about to die, now that the program's handler has returned, in a way that
/// would not tell the cause: `abort` goes past us, and a signal raised anew has lost its details.
bool is_doomed(int signal, const void* context) {
  if (signal == SIGABRT && was_raised_by_abort(context)) return true;
  sigset_t pending;
  return crash::is_fatal(signal) && choices[signal].load().handler == 0 &&
         sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
}

void relay(int signal, siginfo_t* info, void* context) {
  const Choice choice = choices[signal];
  if (choice.handler == 0) {
    // A handler that aborts, or raises its signal again, is not the cause.
    report_signal_being_handled();
    return crash_action.sa_sigaction(signal, info, context);
  }
  if (choice.resets) {
    const Sigaction default_action{};
    exchange_action(signal, &default_action, nullptr);
  }
  const Delivery outer = delivery;
  deliver(reinterpret_cast<Handler>(uint64_t{choice.handler}), signal, info, context);
  delivery = outer;

  // A crash handler that the program has linked leaves the kernel with the real default action.
  if (is_doomed(signal, context) && crash::action_of(signal).has_handler()) {
    report_signal_being_handled();
    unspool_report_crash(info, context);
  }
}

bool is_crash_handler(const Sigaction& action) {
  Dl_info handler{};
  Dl_info library{};
  return dladdr(reinterpret_cast<void*>(action.sa_sigaction), &handler) != 0 &&
         dladdr(unspool_version(), &library) != 0 && handler.dli_fbase == library.dli_fbase;
}

/// Out of line for its buffer, since the program's alternate stack may be small.
[[gnu::noinline]] bool is_on_stack(Address return_address) {
  uintptr_t addresses[96];
  const size_t count = unspool_capture(addresses, std::size(addresses), 0, nullptr);
  return std::find(addresses, addresses + count, return_address) != addresses + count;
}

/// glibc's `pthread_atfork` is a stub that needs a symbol which musl lacks. With that, no musl
/// program would start while we are preloaded.
void call_in_each_child(ForkHandler handler) {
  if (&register_at_fork != nullptr) {
    register_at_fork(nullptr, nullptr, handler, nullptr);
  } else {
    api::NextFunction<int(ForkHandler, ForkHandler, ForkHandler)>("pthread_atfork")
        .get()(nullptr, nullptr, handler);
  }
}

}  // namespace

void start_relay() {
  library_abort.get();
  Sigaction action{};
  next_sigaction.get()(SIGSEGV, nullptr, &action);
  // Another library's constructor has installed it, with options of its own.
  if (is_crash_handler(action)) return;

  is_collecting = true;
  unspool_install_crash_handler(nullptr);
  is_collecting = false;
  if (crash_action.sa_sigaction == nullptr) return;

  owner = crash::this_process_id();
  call_in_each_child([] { owner = crash::this_process_id(); });
  for (const int signal : crash::fatal_signals) {
    next_sigaction.get()(signal, nullptr, &action);
    exchange_action(signal, &action, nullptr);
  }
}

int exchange_action(int signal, const Sigaction* action, Sigaction* former) {
  if (is_collecting && crash::is_fatal(signal)) {
    if (action != nullptr) crash_action = *action;
    if (former != nullptr) *former = {};
    return 0;
  }
  if (!crash::is_fatal(signal) || owner == 0) return next_sigaction.get()(signal, action, former);

  Choice choice = choices[signal];
  Sigaction relayed;
  if (action != nullptr && owner == crash::this_process_id()) {
    relayed = for_kernel(*action);
    if (action->sa_handler != SIG_IGN) choice = choices[signal].exchange(choice_of(*action));
    action = &relayed;
  }
  const int result = next_sigaction.get()(signal, action, former);
  if (result == 0 && former != nullptr) *former = for_program(*former, choice);
  return result;
}

bool report_signal_being_handled() {
  const bool is_handling = delivery.info != nullptr &&
                           delivery.process == crash::this_process_id() &&
                           is_on_stack(delivery.return_address);
  if (is_handling) unspool_report_crash(delivery.info, delivery.context);
  return is_handling;
}

void prepare_for_kill(int process, int signal) {
  if (delivery.info == nullptr || (process != 0 && process != crash::this_process_id())) return;
  const bool is_ours = crash::is_fatal(signal) && choices[signal].load().handler == 0 &&
                       crash::action_of(signal).handler == relay;
  if (!is_ours && signal != SIGKILL) return;
  // Any thread may take the signal, and would be reported as the one that crashed.
  if (report_signal_being_handled() && is_ours) crash::set_action(signal, {});
}

}  // namespace unspool::preload
