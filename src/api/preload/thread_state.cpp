#include "api/preload/thread_state.hpp"

#include "arch/thread_pointer.hpp"

namespace unspool::preload {
namespace {

constinit thread_local ThreadState state [[gnu::tls_model("initial-exec")]] = {};
/// The complement of the thread pointer. A lone word is read without following that pointer.
constinit thread_local Address seal [[gnu::tls_model("initial-exec")]] = 0;

}  // namespace

ThreadState* own_state() {
  return seal == ~arch::thread_pointer_of_sound_thread() ? &state : nullptr;
}

ThreadState& create_own_state() {
  seal = ~arch::thread_pointer_of_sound_thread();
  return state;
}

}  // namespace unspool::preload
