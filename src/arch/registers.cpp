#include "arch/registers.hpp"

namespace unspool::arch {

Registers registers_from_context(const void* context) {
  Registers registers{};
  for (size_t index = 0; index < host.register_count; ++index) {
    registers[index] =
        load<uint64_t>(static_cast<const char*>(context) + host.context_offsets[index]);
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

}  // namespace unspool::arch
