#include "compat/libunwind/writer_lock.hpp"

#include <pthread.h>

#include <atomic>

#include "base/system.hpp"

namespace unspool::libunwind {
namespace {

constinit std::atomic<pthread_t> holder{0};
/// Forks by signal handlers that interrupted the holder, which must not wait for it.
constinit std::atomic<unsigned> nested_forks{0};

void take() {
  while (true) {
    pthread_t nobody = 0;
    if (holder.compare_exchange_weak(nobody, pthread_self(), std::memory_order_acquire)) return;
    sys::call(SYS_sched_yield);
  }
}

void let_go() { holder.store(0, std::memory_order_release); }

void before_fork() {
  if (holder.load(std::memory_order_relaxed) == pthread_self()) {
    ++nested_forks;
  } else {
    take();
  }
}

void after_fork() {
  if (nested_forks != 0) {
    --nested_forks;
  } else {
    let_go();
  }
}

/// Handlers run in reverse, so a JIT takes its own locks before this one, as it does elsewhere.
[[gnu::constructor]] void watch_forks() { pthread_atfork(before_fork, after_fork, after_fork); }

}  // namespace

WriterLock::WriterLock() { take(); }

WriterLock::~WriterLock() { let_go(); }

}  // namespace unspool::libunwind
