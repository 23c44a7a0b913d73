#include "tools/logs/log_code.hpp"

#include <algorithm>

#include "arch/architecture.hpp"
#include "arch/x86_64/instruction.hpp"

namespace unspool::tools {
namespace {

/// eu-strip leaves a debug file the binary's program headers, which then cover other bytes.
Bytes code_from(const symbolize::Binary& binary, FileAddress address) {
  return has_code(binary) ? binary.file().image.bytes_from(address) : Bytes();
}

}  // namespace

bool is_trampoline_symbol(std::string_view name) {
  return name == "__restore_rt" || name == "__kernel_rt_sigreturn";
}

bool is_signal_trampoline(symbolize::Binary& binary, FileAddress address) {
  const elf::Image& image = binary.file().image;
  const arch::Architecture* architecture = arch::find_architecture(image.machine());
  const Bytes code = code_from(binary, address);
  if (architecture != nullptr && code.size() >= architecture->sigreturn_code.size()) {
    return std::ranges::equal(code.first(architecture->sigreturn_code.size()),
                              architecture->sigreturn_code);
  }
  const Result<symbolize::Symbol> symbol = binary.symbol_at(address);
  return symbol && symbol->start == address && is_trampoline_symbol(symbol->name);
}

bool follows_no_call(const symbolize::Binary& binary, FileAddress address) {
  const elf::Image& image = binary.file().image;
  const arch::Architecture* architecture = arch::find_architecture(image.machine());
  const Bytes code = code_from(binary, address - sizeof(uint64_t));
  return architecture != nullptr && code.size() >= sizeof(uint64_t) &&
         !architecture->ends_with_call(load<uint64_t>(code.data()));
}

bool splits_instruction(symbolize::Binary& binary, FileAddress address) {
  constexpr uint64_t longest_sweep = uint64_t{64} << 10;
  const elf::Image& image = binary.file().image;
  if (image.machine() != EM_X86_64) return false;
  const Result<symbolize::Symbol> function = binary.symbol_at(address);
  if (!function || address - function->start > longest_sweep) return false;
  const Bytes code = code_from(binary, function->start);
  size_t position = 0;
  while (position < address - function->start) {
    const auto next = arch::x86_64::decode_instruction(code.subspan(position));
    if (!next || next->length == 0) return false;
    position += next->length;
  }
  return position != address - function->start;
}

bool follows_no_trap(const symbolize::Binary& binary, FileAddress address) {
  constexpr uint8_t int_with_number = 0xcd;
  constexpr uint8_t int3 = 0xcc;
  constexpr uint8_t into = 0xce;
  const Bytes code = code_from(binary, address - 2);
  return code.size() >= 2 && code[0] != int_with_number && code[1] != int3 && code[1] != into;
}

bool has_code(const symbolize::Binary& binary) {
  const elf::Image& image = binary.file().image;
  const auto text = image.find_section(".text");
  return text ? text->type != SHT_NOBITS : !image.bytes().empty();
}

}  // namespace unspool::tools
