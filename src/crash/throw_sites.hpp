#pragma once

#include <atomic>

#include "base/address.hpp"

// How libunspool-exceptions keeps the stack of each throw. A report reads this from the process's
// memory, perhaps with another release of unspool, so a change of layout needs a new `version`.

/// The section that holds the `ThrowSites`. Unlike a symbol, it survives stripping.
#define UNSPOOL_THROW_SITES_SECTION "unspool_throw_sites"

namespace unspool::crash {

/// Is followed by its return addresses.
struct ThrowSite {
  static constexpr size_t most_frames = 256;

  void (*destructor)(void*);
  size_t count;

  uintptr_t* addresses() { return reinterpret_cast<uintptr_t*>(this + 1); }
};

/// Slots are reused and never unlinked, so the table needs no lock that a fork could strand.
struct ThrowSlot {
  std::atomic<Address> object;
  ThrowSite* site;
  ThrowSlot* next;
};

struct ThrowSites {
  static constexpr uint64_t current_version = 1;
  static constexpr unsigned bucket_bits = 12;

  static constexpr size_t bucket_of(Address object) {
    return object * 0x9e3779b97f4a7c15 >> (64 - bucket_bits);
  }

  uint64_t version;
  /// From a thread's pointer to its record of exceptions; 0 until the first throw.
  std::atomic<uint64_t> globals_offset;
  std::atomic<ThrowSlot*>* buckets;
};

}  // namespace unspool::crash
