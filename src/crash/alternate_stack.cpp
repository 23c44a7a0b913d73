#include "crash/alternate_stack.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cerrno>
#include <csignal>

#include "base/system.hpp"

namespace unspool::crash {
namespace {

/// We need little, but the program's own handlers run here too. Untouched pages cost nothing.
constexpr size_t stack_size = size_t{256} << 10;
constexpr size_t guard_size = size_t{64} << 10;

pthread_once_t key_once = PTHREAD_ONCE_INIT;
pthread_key_t mapping_key;
int key_error;

stack_t current_stack() {
  stack_t stack{};
  sys::call(SYS_sigaltstack, nullptr, &stack);
  return stack;
}

void free_stack(void* mapping) {
  if (current_stack().ss_sp == static_cast<char*>(mapping) + guard_size) {
    const stack_t none{.ss_flags = SS_DISABLE};
    // This fails if the thread is ending inside a handler.
    if (sys::call(SYS_sigaltstack, &none, nullptr) < 0) return;
  }
  sys::unmap_pages(mapping, guard_size + stack_size);
}

}  // namespace

Status provide_alternate_stack() {
  if ((current_stack().ss_flags & SS_DISABLE) == 0) return {};
  pthread_once(&key_once, [] { key_error = pthread_key_create(&mapping_key, free_stack); });
  if (key_error != 0) return sys::error_from(-key_error);

  auto* mapping = static_cast<char*>(pthread_getspecific(mapping_key));
  if (mapping == nullptr) {
    mapping = static_cast<char*>(sys::map_pages(guard_size + stack_size));
    if (mapping == nullptr || sys::call(SYS_mprotect, mapping, guard_size, PROT_NONE) < 0 ||
        pthread_setspecific(mapping_key, mapping) != 0) {
      sys::unmap_pages(mapping, guard_size + stack_size);
      return sys::error_from(-ENOMEM);
    }
  }
  const stack_t stack{.ss_sp = mapping + guard_size, .ss_flags = 0, .ss_size = stack_size};
  const long answer = sys::call(SYS_sigaltstack, &stack, nullptr);
  return answer < 0 ? Status(sys::error_from(answer)) : Status();
}

}  // namespace unspool::crash
