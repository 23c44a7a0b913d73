#pragma once

#include "base/address.hpp"

struct link_map;
struct r_debug;

// What the dynamic loader tells without taking its lock. Thread-safe and signal-safe.

namespace unspool::process {

/// What the loader knows of a module: glibc's `struct dl_find_object`, spelled out so that older
/// headers will do.
struct LoadedObject {
  uint64_t flags;
  AddressRange range;
  const link_map* map;
  uint64_t rest[8];
};

/// Finds the module at an address, and returns 0 if there is one. The function is null before glibc
/// 2.35, and with musl.
[[gnu::weak, gnu::visibility("default")]] int loader_find_object(
    Address address, LoadedObject* object) asm("_dl_find_object");

inline bool loader_can_find_objects() { return &loader_find_object != nullptr; }

/// May be false in a static program.
bool is_glibc();

/// The 41 of "2.41", for the glibc that is running; 0 for any other C library.
unsigned glibc_release();

/// What the loader keeps for debuggers; null in most static programs.
const r_debug* find_rendezvous();

/// Whether the module with this dynamic section can never be unloaded: it came with the program,
/// or the C library never unloads anything.
bool is_permanent(Address dynamic_section);

/// The same for one of glibc's entries, which is not read, since it may have been freed.
bool is_permanent(const link_map* entry);

/// Of the libraries that came with the program, the greatest bias that is not above `address`; 0
/// if there is none. For glibc only.
Address nearest_permanent_bias(Address address);

}  // namespace unspool::process
