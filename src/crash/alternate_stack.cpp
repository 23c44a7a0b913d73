#include "crash/alternate_stack.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "base/system.hpp"

namespace unspool::crash {
namespace {

/// We need little, but the program's own handlers run here too. Untouched pages cost nothing.
constexpr size_t stack_size = size_t{256} << 10;
constexpr size_t guard_size = size_t{64} << 10;

constexpr auto no_key = ~pthread_key_t{0};
std::atomic<pthread_key_t> shared_key{no_key};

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

/// Does without `pthread_once`: when preloaded we may run before ThreadSanitizer has set the thread
/// up, and its version of that function would crash.
Result<pthread_key_t> key_of_mappings() {
  pthread_key_t key = shared_key;
  if (key != no_key) return key;
  pthread_key_t created{};
  if (const int error = pthread_key_create(&created, free_stack)) return sys::error_from(-error);
  if (shared_key.compare_exchange_strong(key, created)) return created;
  pthread_key_delete(created);
  return key;
}

}  // namespace

Status provide_alternate_stack() {
  if ((current_stack().ss_flags & SS_DISABLE) == 0) return {};
  UNSPOOL_TRY(mapping_key, key_of_mappings());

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
