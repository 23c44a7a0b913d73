// Records the stack at each throw, for as long as the thrown object lives. A rethrow, by `throw;`
// or through an exception_ptr, does not come here and keeps the object, and so keeps the record.

#include <unspool/unspool.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "arch/thread_pointer.hpp"
#include "base/next_function.hpp"
#include "crash/cxx_abi.hpp"
#include "crash/throw_sites.hpp"

namespace unspool::api {

// For the static library, with which a program is linked by --wrap=__cxa_throw.
UNSPOOL_API void wrapped_throw(void*, void*, void (*)(void*)) asm("__real___cxa_throw");
UNSPOOL_API void* get_exception_globals() asm("__cxa_get_globals");

namespace {

using crash::ThrowSite;
using crash::ThrowSites;
using Slot = crash::ThrowSlot;
using Destructor = void (*)(void*);

std::atomic<Slot*> buckets[size_t{1} << ThrowSites::bucket_bits];
[[gnu::used, gnu::section(UNSPOOL_THROW_SITES_SECTION)]] constinit ThrowSites sites{
    ThrowSites::current_version, 0, buckets};

#ifdef UNSPOOL_WRAP_THROW
#define UNSPOOL_THROW_SYMBOL "__wrap___cxa_throw"
constexpr LinkedFunction<wrapped_throw> next_throw;
constexpr LinkedFunction<get_exception_globals> next_get_globals;
#else
#define UNSPOOL_THROW_SYMBOL "__cxa_throw"
constinit NextFunction<void(void*, void*, Destructor)> next_throw("__cxa_throw");
constinit NextFunction<void*()> next_get_globals("__cxa_get_globals");
#endif

std::atomic<Slot*>& bucket_of(Address object) { return buckets[ThrowSites::bucket_of(object)]; }

Slot* find_slot(Address object) {
  Slot* slot = bucket_of(object);
  while (slot != nullptr && slot->object != object) slot = slot->next;
  return slot;
}

Slot* claim_slot(Address object) {
  std::atomic<Slot*>& bucket = bucket_of(object);
  for (Slot* slot = bucket; slot != nullptr; slot = slot->next) {
    Address none = 0;
    if (slot->object == none && slot->object.compare_exchange_strong(none, object)) return slot;
  }
  void* memory = std::malloc(sizeof(Slot));
  if (memory == nullptr) return nullptr;
  auto* slot = new (memory) Slot{object, nullptr, bucket};
  while (!bucket.compare_exchange_weak(slot->next, slot)) continue;
  return slot;
}

void destroy_with_site(void* object) {
  Slot* slot = find_slot(to_address(object));
  const Destructor destructor = slot->site->destructor;
  std::free(slot->site);
  slot->object.store(0, std::memory_order_release);
  if (destructor != nullptr) destructor(object);
}

void note_globals() {
  if (auto* get_globals = next_get_globals.get())
    sites.globals_offset = to_address(get_globals()) - arch::thread_pointer_of_sound_thread();
}

/// Returns the destructor to throw with. Without memory, the exception goes on with no record.
[[gnu::noinline]] Destructor record_site(void* object, Destructor destructor) {
  constexpr size_t own_frames = 2;
  if (sites.globals_offset.load(std::memory_order_relaxed) == 0) note_globals();
  uintptr_t addresses[ThrowSite::most_frames];
  const size_t count = unspool_capture(addresses, std::size(addresses), own_frames, nullptr);
  void* memory = std::malloc(sizeof(ThrowSite) + count * sizeof *addresses);
  Slot* slot = memory == nullptr ? nullptr : claim_slot(to_address(object));
  if (slot == nullptr) {
    std::free(memory);
    return destructor;
  }
  slot->site = new (memory) ThrowSite{destructor, count};
  std::copy_n(addresses, count, slot->site->addresses());
  return destroy_with_site;
}

}  // namespace

UNSPOOL_API void throw_exception(void* object, void* type, Destructor) asm(UNSPOOL_THROW_SYMBOL);

void throw_exception(void* object, void* type, Destructor destructor) {
  auto* next = next_throw.get();
  if (next == nullptr) {
    std::fputs("unspool: libunspool-exceptions needs a shared C++ library after it\n", stderr);
    std::abort();
  }
  next(object, type, record_site(object, destructor));
}

}  // namespace unspool::api

size_t unspool_capture_current_exception(uintptr_t* addresses, size_t capacity) {
  using namespace unspool;
  const crash::GetExceptionGlobals get_globals = api::next_get_globals.get();
  const Address object = get_globals == nullptr ? 0
                                                : crash::current_exception_object(
                                                      to_address(get_globals()), [](Address at) {
                                                        return load<Address>(to_pointer(at));
                                                      });
  const api::Slot* slot = object == 0 ? nullptr : api::find_slot(object);
  if (slot == nullptr) return 0;
  const size_t count = std::min(capacity, slot->site->count);
  std::copy_n(slot->site->addresses(), count, addresses);
  return count;
}
