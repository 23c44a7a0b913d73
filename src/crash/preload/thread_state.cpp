#include "crash/preload/thread_state.hpp"

#include "arch/thread_pointer.hpp"
#include "crash/preload/wrapper.hpp"

namespace unspool::preload {
namespace {

constinit thread_local ThreadState state [[gnu::tls_model("initial-exec")]] = {};
/// The complement of the thread pointer. A lone word is read without following that pointer.
constinit thread_local Address seal [[gnu::tls_model("initial-exec")]] = 0;
std::atomic<bool> can_check_pointer;

[[gnu::noinline]] ThreadState* sealed_state() {
  return seal == ~arch::thread_pointer_of_sound_thread() ? &state : nullptr;
}

}  // namespace

ThreadState* own_state() {
  return can_check_pointer.load(std::memory_order_relaxed) && arch::is_thread_pointer_null()
             ? nullptr
             : sealed_state();
}

ThreadState& create_own_state() {
  if (!can_check_pointer)
    can_check_pointer = !is_under_valgrind() && arch::can_check_thread_pointer();
  seal = ~arch::thread_pointer_of_sound_thread();
  return state;
}

}  // namespace unspool::preload
