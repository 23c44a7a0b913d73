#include "arch/registers.hpp"

#include <ucontext.h>

#include "arch/aarch64/vector_length.hpp"

namespace unspool::arch {

Registers registers_from_context(const void* context) {
  Registers registers{};
  for (size_t index = 0; index < host.register_count; ++index) {
    registers[index] =
        load<uint64_t>(static_cast<const char*>(context) + host.context_offsets[index]);
  }
  if constexpr (host.elf_machine == EM_AARCH64) {
    // One that getcontext has filled in has no record of it, and may end in garbage.
    const AddressRange whole{to_address(context), to_address(context) + sizeof(ucontext_t)};
    const uint64_t granules =
        aarch64::vector_granules_in_context(whole.start, [&](Address address, uint64_t& word) {
          if (!whole.contains(address, sizeof word)) return false;
          word = load<uint64_t>(to_pointer(address));
          return true;
        });
    registers[vector_granules] = granules != 0 ? granules : aarch64::own_vector_granules();
  }
  return registers;
}

Result<Registers> registers_from_status(const Architecture& architecture, Bytes status) {
  if (status.size() < architecture.status_size) {
    return Error{ErrorKind::truncated, "the thread's registers are cut short"};
  }
  Registers registers{};
  for (size_t index = 0; index < architecture.register_count; ++index) {
    registers[index] =
        load<uint64_t>(&status[architecture.status_indexes[index] * sizeof(uint64_t)]);
  }
  return registers;
}

OtherRegisters OtherRegisters::from_status(const Architecture& architecture, Bytes status) {
  constexpr size_t orig_rax = 15;
  constexpr size_t fs_base = 21;
  if (architecture.elf_machine != EM_X86_64) return {};
  return {load<int64_t>(&status[orig_rax * sizeof(uint64_t)]),
          load<Address>(&status[fs_base * sizeof(uint64_t)])};
}

}  // namespace unspool::arch
