#include "crash/preload/sampling/timers.hpp"

#include <sys/auxv.h>

#include "arch/private_stack.hpp"
#include "base/hash.hpp"
#include "crash/fork_handler.hpp"
#include "crash/preload/sampling/samples.hpp"
#include "crash/preload/sampling/shared_store.hpp"
#include "crash/preload/sandbox.hpp"
#include "crash/preload/thread_state.hpp"
#include "crash/preload/wrapper.hpp"
#include "crash/reserve.hpp"
#include "crash/thread_key.hpp"

namespace unspool::preload {
namespace {

struct TimedThread {
  SampleAccount account;
  int timer = -1;
  bool has_alternate_stack = false;
  bool is_ending = false;
};

constinit thread_local TimedThread this_thread [[gnu::tls_model("initial-exec")]];

std::atomic<bool> is_stopped;
/// Copies, since the program can overwrite the store's.
uint64_t period;
uint64_t tick;
/// Each timer takes a place in the user's queue of signals. Half of that is left to the program.
uint64_t most_timers;
std::atomic<uint64_t> timer_count;

void delete_own_timer() {
  const int timer = std::exchange(this_thread.timer, -1);
  if (timer < 0) return;
  sys::direct_call(SYS_timer_delete, timer);
  --timer_count;
}

/// Apart from the handler, so that the thread's storage is not touched before it has been checked.
[[gnu::noinline]] void sample_this_thread(const void* context, uint64_t samples) {
  if (shared_store.header().is_closed) return delete_own_timer();
  take_sample(context, this_thread.account, samples, period);
}

constexpr crash::Listener sampler{[](const siginfo_t& info, void* context) {
  // The signal waits for the end of a system call, which may have taken many periods.
  const uint64_t samples = 1 + static_cast<unsigned>(info.si_overrun);
  if (own_state() != nullptr) return sample_this_thread(context, samples);
  shared_store.tallies().lost += samples;
}};

timespec to_timespec(uint64_t nanoseconds) {
  constexpr uint64_t second = 1'000'000'000;
  return {static_cast<time_t>(nanoseconds / second), static_cast<long>(nanoseconds % second)};
}

void create_own_timer() {
  this_thread.account.thread.id = crash::this_thread_id();
  auto& tallies = shared_store.tallies();
  // The kernel looks at a timer only when its tick finds the thread running. Waiting for a random
  // number of those gives threads that live for less than a period their fair share.
  const uint64_t first = (mix(++tallies.threads) >> 32) % period / tick * tick + 1;
  if (this_thread.has_alternate_stack && !is_stopped && timer_count < most_timers &&
      crash::may_return_from_handler() &&
      (!samples_may_call_getpid() || crash::may_call(SYS_getpid))) {
    this_thread.timer =
        crash::start_timer(CLOCK_THREAD_CPUTIME_ID, {to_timespec(period), to_timespec(first)},
                           crash::private_signal, &sampler);
  }
  ++(this_thread.timer >= 0 ? timer_count : tallies.threads_without_timer);
}

void on_thread_end(void* value);
constinit crash::ThreadKey key_of_timers(on_thread_end);

void on_thread_end(void* value) {
  // A second round comes after the program's own destructors.
  if (const auto key = key_of_timers.get(); key && !std::exchange(this_thread.is_ending, true)) {
    pthread_setspecific(*key, value);
    return;
  }
  while_filters_stay([] { delete_own_timer(); });
}

void after_fork() {
  prepare_samples();
  timer_count = 0;
  this_thread.timer = -1;
  this_thread.account.owed = 0;
  create_own_timer();
}

}  // namespace

void start_sampling() {
  open_shared_store();
  if (!shared_store.is_open()) return;
  if (is_under_valgrind()) {
    const char* name = to_pointer<const char>(sys::auxiliary_value(AT_EXECFN));
    shared_store.keep(sampling::NoteRecord{sampling::Obstacle::valgrind},
                      as_bytes(name != nullptr ? name : ""));
    return;
  }
  period = shared_store.header().period;
  tick = shared_store.header().tick;
  most_timers = crash::soft_limit(RLIMIT_SIGPENDING) / 2;
  is_sampling = period != 0 && tick != 0 && crash::listen(sampler);
  if (!is_sampling) return;
  arch::sanitizers_see_our_copies = false;
  prepare_samples();
  crash::call_in_forked_child(after_fork);
}

void start_thread_timer(bool has_alternate_stack) {
  if (!is_sampling) return;
  const std::optional<pthread_key_t> key = key_of_timers.get();
  this_thread.has_alternate_stack =
      has_alternate_stack && key && pthread_setspecific(*key, &this_thread) == 0;
  while_filters_stay([] {
    // This may be the first new thread, and run before its creator has taken the signal back.
    if (samples_may_call_getpid() && !is_stopped) crash::listen(sampler);
    this_thread.account.thread.first_id = crash::this_thread_id();
    create_own_timer();
  });
}

int after_new_thread(int result) {
  if (is_sampling && !is_stopped) while_filters_stay([] { crash::listen(sampler); });
  return result;
}

void stop_timers(bool of_all_threads) {
  if (!is_sampling) return;
  if (this_thread.timer >= 0) ++shared_store.tallies().threads_without_timer;
  delete_own_timer();
  if (!of_all_threads) return;
  is_stopped = true;
  crash::set_action(crash::private_signal, {reinterpret_cast<crash::Handler>(Address{1})});
}

}  // namespace unspool::preload
