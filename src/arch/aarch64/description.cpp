#include "arch/aarch64/description.hpp"

namespace unspool::arch::aarch64 {

bool ends_with_call(uint64_t code) {
  const auto instruction = static_cast<uint32_t>(code >> 32);
  const bool is_bl = (instruction & 0xfc000000) == 0x94000000;
  // BLR and its authenticating forms, such as BLRAA.
  const bool is_blr = (instruction & 0xfefff000) == 0xd63f0000;
  return is_bl || is_blr;
}

}  // namespace unspool::arch::aarch64
