#include "tools/logs/log_code.hpp"

#include <algorithm>

#include "arch/architecture.hpp"

namespace unspool::tools {

bool is_code(const symbolize::Binary& binary, FileAddress address) {
  const elf::Image& image = binary.file().image;
  for (size_t index = 0; index < image.segment_count(); ++index) {
    const elf::Segment segment = image.segment(index);
    if (segment.holds_code() && address - segment.address <= segment.memory_size) return true;
  }
  return false;
}

bool is_trampoline_symbol(std::string_view name) {
  return name == "__restore_rt" || name == "__kernel_rt_sigreturn";
}

bool is_signal_trampoline(symbolize::Binary& binary, FileAddress address) {
  const elf::Image& image = binary.file().image;
  const arch::Architecture* architecture = arch::find_architecture(image.machine());
  const Bytes code = image.bytes_from(address);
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
  const Bytes code = image.bytes_from(address - sizeof(uint64_t));
  return architecture != nullptr && code.size() >= sizeof(uint64_t) &&
         !architecture->ends_with_call(load<uint64_t>(code.data()));
}

}  // namespace unspool::tools
