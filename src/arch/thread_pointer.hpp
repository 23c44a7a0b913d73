#pragma once

#include <elf.h>

#include <optional>

#include "base/address.hpp"
#include "base/system.hpp"

// The register through which a thread finds its thread-local storage. Signal-safe.

namespace unspool::arch {

#if defined(__x86_64__)

/// Compiled code reads the pointer from the first word that it points to.
inline constexpr bool thread_block_points_to_itself = true;

/// Reads no memory. Nothing if a sandbox forbids asking.
inline std::optional<Address> thread_pointer() {
  constexpr int get_fs = 0x1003;
  Address pointer = 0;
  if (sys::direct_call(SYS_arch_prctl, get_fs, &pointer) < 0) return std::nullopt;
  return pointer;
}

inline void set_thread_pointer(Address pointer) {
  constexpr int set_fs = 0x1002;
  sys::direct_call(SYS_arch_prctl, set_fs, pointer);
}

/// Whether `is_thread_pointer_null` may be asked. It needs Linux 5.9.
inline bool can_check_thread_pointer() { return (sys::auxiliary_value(AT_HWCAP2) & 2) != 0; }

inline bool is_thread_pointer_null() {
  Address pointer = 0;
  asm volatile("rdfsbase %0" : "=r"(pointer));
  return pointer == 0;
}

/// Makes no system call, but gives garbage if that first word is overwritten.
inline Address thread_pointer_of_sound_thread() {
  Address pointer = 0;
  asm volatile("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
}

#else

inline constexpr bool thread_block_points_to_itself = false;

inline Address thread_pointer_of_sound_thread() {
  Address pointer = 0;
  asm volatile("mrs %0, tpidr_el0" : "=r"(pointer));
  return pointer;
}

inline std::optional<Address> thread_pointer() { return thread_pointer_of_sound_thread(); }

inline bool can_check_thread_pointer() { return true; }
inline bool is_thread_pointer_null() { return thread_pointer_of_sound_thread() == 0; }

inline void set_thread_pointer(Address pointer) {
  asm volatile("msr tpidr_el0, %0" : : "r"(pointer) : "memory");
}

#endif

}  // namespace unspool::arch
