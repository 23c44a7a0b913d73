#include "unwind/code_patterns.hpp"

#include <algorithm>

namespace unspool::unwind {

bool is_at_sigreturn(const arch::Architecture& architecture, target::Memory& memory, Address pc,
                     bool exact) {
  const auto starts_at = [&](Address start) {
    uint8_t buffer[16];
    const std::span code(buffer, architecture.sigreturn_code.size());
    return memory.read(start, code) && std::ranges::equal(code, architecture.sigreturn_code);
  };
  return starts_at(pc) || (exact && starts_at(pc - architecture.sigreturn_call_offset));
}

std::optional<bool> follows_call(const arch::Architecture& architecture, target::Memory& memory,
                                 Address pc) {
  uint64_t code = 0;
  if (!memory.read_word(pc - sizeof code, code)) return std::nullopt;
  return architecture.ends_with_call(code);
}

bool is_return_address(const arch::Architecture& architecture, target::Memory& memory, Address pc) {
  return follows_call(architecture, memory, pc).value_or(false) ||
         is_at_sigreturn(architecture, memory, pc, false);
}

}  // namespace unspool::unwind
