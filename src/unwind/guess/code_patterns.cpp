#include "unwind/guess/code_patterns.hpp"

#include <algorithm>

#include "base/system.hpp"

namespace unspool::unwind {

bool is_at_sigreturn(const arch::Architecture& architecture, process::Memory& memory,
                     FrameAddress address) {
  const auto starts_at = [&](Address start) {
    uint8_t buffer[16];
    const std::span code(buffer, architecture.sigreturn_code.size());
    return memory.read(start, code) && std::ranges::equal(code, architecture.sigreturn_code);
  };
  return starts_at(address.value) ||
         (!address.is_return_address() &&
          starts_at(address.value - architecture.sigreturn_call_offset));
}

std::optional<bool> follows_call(const arch::Architecture& architecture, process::Memory& memory,
                                 Address pc) {
  uint64_t code = 0;
  if (!memory.read_word(pc - sizeof code, code)) return std::nullopt;
  return architecture.ends_with_call(code);
}

bool is_return_address(const arch::Architecture& architecture, process::Memory& memory,
                       Address pc) {
  return follows_call(architecture, memory, pc).value_or(false) ||
         is_at_sigreturn(architecture, memory, FrameAddress::after_call(pc));
}

[[gnu::noinline]] bool is_fiber_exit(const arch::Architecture& architecture,
                                     process::Memory& memory, Address pc, Address end) {
  uint8_t buffer[128];
  std::span code(buffer, end == 0 ? sizeof buffer : std::min<uint64_t>(end - pc, sizeof buffer));
  if (!memory.read(pc, code)) {
    code = code.first(std::min<uint64_t>(align_up(pc + 1, sys::min_page_size) - pc, code.size()));
    if (!memory.read(pc, code)) return false;
  }
  return architecture.leaves_without_frame(code, pc + code.size() == end);
}

}  // namespace unspool::unwind
