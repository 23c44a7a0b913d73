#pragma once

#include <array>
#include <optional>

#include "base/address.hpp"
#include "dwarf/expression.hpp"

// A *location* is an expression that says where a variable is: in memory, in a register, nowhere
// but computable, or in pieces of those kinds. Everything here is for a 64-bit little-endian
// target, and signal-safe if the inputs are.

namespace unspool::dwarf {

inline constexpr Error optimized_out{ErrorKind::not_found, "optimized out"};

/// Which argument of a call is meant.
struct ArgumentKey {
  enum class Kind : uint8_t {
    /// The one that is passed in the register with this number.
    in_register,
    /// The one that is not passed at all, whose parameter has this offset in the unit.
    removed,
  };

  Kind kind;
  uint64_t number;
};

/// What a location may ask about its frame and its unit.
class LocationInputs {
 public:
  /// Of a vector register, the low 8 bytes.
  virtual Result<uint64_t> read_register(uint64_t column) = 0;
  virtual Status read_memory(Address address, std::span<uint8_t> out) = 0;
  virtual Result<Address> frame_base() = 0;
  virtual Result<Address> cfa() = 0;
  /// What the caller passed.
  virtual Result<uint64_t> entry_value(ArgumentKey argument) = 0;
  virtual Address to_process(FileAddress address) = 0;
  /// An item of .debug_addr.
  virtual Result<uint64_t> indexed_constant(uint64_t index) = 0;
  virtual Result<NumberType> base_type(uint64_t unit_offset) = 0;

 protected:
  ~LocationInputs() = default;
};

/// A variable's contents: either an address in memory, or its first bytes as far as they are known.
class Contents {
 public:
  static constexpr size_t capacity = 64;

  static Contents at(Address address);
  static Contents of(Bytes bytes);
  static Contents of(uint64_t number);
  static Contents lost(Error reason);

  const std::optional<Address>& address() const { return address_; }
  /// Fails if no part is known, and says why.
  Status is_known_in_part() const;
  Status read(LocationInputs& inputs, uint64_t offset, std::span<uint8_t> out) const;

  /// Takes `count` bits from bit `from` of another's, and puts them at bit `to`.
  void add_piece(LocationInputs& inputs, const Contents& piece, uint64_t from, uint64_t to,
                 uint64_t count);

 private:
  std::optional<Address> address_;
  std::array<uint8_t, capacity> bytes_{};
  /// A bit for each of those of `bytes_`.
  std::array<uint8_t, capacity> known_{};
  Error reason_ = optimized_out;
};

/// Evaluates a location, within the limits of `evaluate`. An empty one is optimized out.
Contents locate(Bytes location, LocationInputs& inputs);

/// The number that an expression computes, or that is in the register which it names.
Result<uint64_t> compute(Bytes expression, LocationInputs& inputs);

/// The register, if that is all that the location names.
std::optional<uint64_t> register_of(Bytes location);

}  // namespace unspool::dwarf
