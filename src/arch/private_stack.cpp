#include "arch/private_stack.hpp"

#include <sys/mman.h>

#include <atomic>
#include <csignal>

#include "base/system.hpp"

namespace unspool::arch {

void call_on_stack(void* argument, void (*function)(void*),
                   void* top) asm("unspool_arch_call_on_stack");

// Present in a program built with ThreadSanitizer.
[[gnu::weak, gnu::visibility("default")]] void stop_race_checks(const char* file, int line) asm(
    "AnnotateIgnoreWritesBegin");
[[gnu::weak, gnu::visibility("default")]] void resume_race_checks(const char* file, int line) asm(
    "AnnotateIgnoreWritesEnd");

namespace {

#if defined(__SANITIZE_THREAD__)
constexpr bool sanitizer_sees_our_atomics = true;
#else
constexpr bool sanitizer_sees_our_atomics = false;
#endif

/// A multiple of every page size, and wide enough that no ordinary frame steps over it.
constexpr size_t guard_size = size_t{64} << 10;

/// Sits at the top of the stack that it describes.
struct alignas(16) Stack {
  char* mapping;
  size_t mapping_size;
};

std::atomic<Stack*> idle_stacks[8];

Stack* map_stack(size_t mapping_size) {
  auto* mapping = static_cast<char*>(sys::map_pages(mapping_size));
  if (mapping == nullptr) return nullptr;
  if (sys::call(SYS_mprotect, mapping, guard_size, PROT_NONE) < 0) {
    sys::unmap_pages(mapping, mapping_size);
    return nullptr;
  }
  return new (mapping + mapping_size - sizeof(Stack)) Stack{mapping, mapping_size};
}

void unmap_stack(const Stack* stack) { sys::unmap_pages(stack->mapping, stack->mapping_size); }

Stack* take_stack(size_t size) {
  const size_t mapping_size = guard_size + align_up(size + sizeof(Stack), guard_size);
  for (std::atomic<Stack*>& slot : idle_stacks) {
    Stack* stack = slot.exchange(nullptr, std::memory_order_acquire);
    if (stack == nullptr) continue;
    if (stack->mapping_size >= mapping_size) return stack;
    unmap_stack(stack);
    break;
  }
  return map_stack(mapping_size);
}

void give_back(Stack* stack) {
  for (std::atomic<Stack*>& slot : idle_stacks) {
    Stack* empty = nullptr;
    if (slot.compare_exchange_strong(empty, stack, std::memory_order_release)) return;
  }
  unmap_stack(stack);
}

uint64_t exchange_signal_mask(uint64_t mask) {
  uint64_t previous = 0;
  sys::call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &previous, sizeof mask);
  return previous;
}

constexpr uint64_t all_signals = ~uint64_t{0};

/// Signals stay blocked whenever the alternate stack is enabled, in use and not under sp.
void run_away_from(stack_t alternate, Address top, FunctionRef<void()> work) {
  uint64_t mask = exchange_signal_mask(all_signals);
  switch_stack(top, [&] {
    stack_t disabled{};
    disabled.ss_flags = SS_DISABLE;
    sys::call(SYS_sigaltstack, &disabled, nullptr);
    exchange_signal_mask(mask);
    work();
    mask = exchange_signal_mask(all_signals);
    alternate.ss_flags &= ~SS_ONSTACK;
    sys::call(SYS_sigaltstack, &alternate, nullptr);
  });
  exchange_signal_mask(mask);
}

}  // namespace

void switch_stack(Address top, FunctionRef<void()> work) {
  call_on_stack(
      &work, [](void* argument) { (*static_cast<FunctionRef<void()>*>(argument))(); },
      to_pointer(top));
}

void run_on_stack(Address top, FunctionRef<void()> work) {
  stack_t alternate{};
  sys::call(SYS_sigaltstack, nullptr, &alternate);
  // Shared state is built here. ThreadSanitizer would see memcpy write it, but not its publication.
  const bool hides_writes =
      sanitizers_see_our_copies && !sanitizer_sees_our_atomics && &stop_race_checks != nullptr;
  if (hides_writes) stop_race_checks(nullptr, 0);
  if ((alternate.ss_flags & SS_ONSTACK) != 0) {
    run_away_from(alternate, top, work);
  } else {
    switch_stack(top, work);
  }
  if (hides_writes) resume_race_checks(nullptr, 0);
}

Status run_on_private_stack(size_t size, FunctionRef<void()> work) {
  Stack* stack = take_stack(size);
  if (stack == nullptr) return out_of_memory;
  run_on_stack(to_address(stack), work);
  give_back(stack);
  return {};
}

}  // namespace unspool::arch
