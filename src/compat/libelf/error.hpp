#pragma once

#include <unspool/compat/libelf.h>

namespace unspool::libelf {

/// What a failing function returns: false, 0 or a null pointer, as its type requires.
struct Failed {
  template <class T>
  constexpr operator T() const {
    return T{};
  }
};

/// Sets the calling thread's error. `cause` is static text.
[[gnu::cold]] Failed fail(Elf_Error code, const char* cause);

/// Sets ELF_E_IO for an errno value.
[[gnu::cold]] Failed fail_io(int number);

/// A null handle usually is the result of a call that failed, whose error says more and is kept.
[[gnu::cold]] Failed fail_null_handle();

inline Failed fail_null_argument() { return fail(ELF_E_ARGUMENT, "a required pointer is null"); }
inline Failed fail_version() { return fail(ELF_E_VERSION, "unsupported ELF version"); }
inline Failed fail_memory() { return fail(ELF_E_RESOURCE, "out of memory"); }
inline Failed fail_command() { return fail(ELF_E_ARGUMENT, "the command does not apply here"); }

}  // namespace unspool::libelf
