#pragma once

#include <algorithm>
#include <bit>

#include "dwarf/location.hpp"

namespace unspool::dwarf {

/// A frame in which register N holds N * 0x0101, unless N is 9, and each byte of memory from 0x100
/// on holds the low byte of its address. The type at offset 0xKS has kind K and size S.
class LiteralInputs final : public LocationInputs {
 public:
  static constexpr Error lost{ErrorKind::not_found, "lost"};

  Result<uint64_t> read_register(uint64_t column) override {
    return column != 9 ? Result(column * 0x0101) : lost;
  }
  Status read_memory(Address address, std::span<uint8_t> out) override {
    if (address < 0x100) return Error{ErrorKind::unreadable, "unreadable"};
    for (uint8_t& byte : out) byte = static_cast<uint8_t>(address++);
    return {};
  }
  Result<Address> frame_base() override { return Address{0x7000}; }
  Result<Address> cfa() override { return Address{0x7010}; }
  Result<uint64_t> entry_value(ArgumentKey argument) override {
    if (argument.number == 9) return lost;
    if (argument.number == 17) return std::bit_cast<uint64_t>(2.5);
    return argument.number + (argument.kind == ArgumentKey::Kind::removed ? 2000 : 1000);
  }
  Address to_process(FileAddress address) override { return address + 0x10000; }
  Result<uint64_t> indexed_constant(uint64_t index) override { return index * 8; }
  Result<NumberType> base_type(uint64_t offset) override {
    if (offset >> 4 > NumberType::real || offset % 16 == 0 || offset % 16 > 8) return lost;
    NumberType type{static_cast<NumberType::Kind>(offset >> 4)};
    type.size = offset & 0xf;
    return type;
  }
};

}  // namespace unspool::dwarf
