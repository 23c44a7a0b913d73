#include "dwarf/expression.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace unspool;
  const auto read_register = [](uint64_t column) -> Result<uint64_t> {
    if (column > 32) return Error{ErrorKind::not_found, "no such register"};
    return column << 60;
  };
  const auto read_memory = [](uint64_t address, size_t length) -> Result<uint64_t> {
    if (length == 0 || length > sizeof(uint64_t)) __builtin_trap();
    if (address == 0) return Error{ErrorKind::unreadable, "null"};
    return ~address;
  };
  const std::optional<uint64_t> first =
      size % 2 == 0 ? std::optional<uint64_t>(size) : std::nullopt;
  static_cast<void>(dwarf::evaluate({data, size}, {read_register, read_memory}, first));
  return 0;
}
