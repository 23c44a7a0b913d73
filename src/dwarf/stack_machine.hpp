#pragma once

#include <array>

#include "base/byte_reader.hpp"
#include "dwarf/expression.hpp"

namespace unspool::dwarf {

enum class Op : uint8_t {
  addr = 0x03,
  deref = 0x06,
  const1u = 0x08,
  const1s,
  const2u,
  const2s,
  const4u,
  const4s,
  const8u,
  const8s,
  constu,
  consts,
  dup = 0x12,
  drop,
  over,
  pick,
  swap,
  rot,
  abs = 0x19,
  bit_and,
  div,
  minus,
  mod,
  mul,
  neg,
  bit_not,
  bit_or,
  plus,
  plus_uconst,
  shl,
  shr,
  shra,
  bit_xor,
  bra = 0x28,
  eq,
  ge,
  gt,
  le,
  lt,
  ne,
  skip,
  lit0 = 0x30,
  reg0 = 0x50,
  breg0 = 0x70,
  regx = 0x90,
  fbreg,
  bregx,
  piece,
  deref_size,
  nop = 0x96,
  form_tls_address = 0x9b,
  call_frame_cfa,
  bit_piece,
  implicit_value,
  stack_value,
  implicit_pointer,
  addrx,
  constx,
  entry_value,
  const_type,
  regval_type,
  deref_type,
  convert = 0xa8,
  reinterpret,
  gnu_push_tls_address = 0xe0,
  gnu_uninit = 0xf0,
  gnu_implicit_pointer = 0xf2,
  gnu_entry_value,
  gnu_const_type,
  gnu_regval_type,
  gnu_deref_type,
  gnu_convert,
  gnu_reinterpret = 0xf9,
  gnu_parameter_ref,
  gnu_addr_index,
  gnu_const_index,
};

/// Which of the 32 operations that start with `first` this is, as for `Op::reg0`.
constexpr std::optional<uint8_t> among_32_from(Op first, Op op) {
  const auto distance =
      static_cast<uint8_t>(static_cast<uint8_t>(op) - static_cast<uint8_t>(first));
  return distance < 32 ? std::optional(distance) : std::nullopt;
}

inline constexpr Error bad_expression{ErrorKind::malformed, "invalid DWARF expression"};

/// The operations that call frame information and the locations of variables have in common.
/// Misuse of the stack fails the reader, which ends the program. Signal-safe if the inputs are.
class StackMachine {
 public:
  StackMachine(Bytes expression, const ExpressionInputs& inputs)
      : code_(expression), inputs_(inputs) {}

  ByteReader& code() { return code_; }
  /// Reads the next operation's code, unless too many have run.
  Result<Op> next();
  Status execute(Op op);

  size_t depth() const { return depth_; }
  void clear() { depth_ = 0; }
  void push(uint64_t value, NumberType type = {});
  uint64_t pop();
  NumberType top_type() const { return depth_ == 0 ? NumberType() : types_[depth_ - 1]; }

 private:
  static constexpr size_t max_depth = 64;
  static constexpr unsigned max_operations = 10'000;

  template <class T>
  void push_constant() {
    push(static_cast<uint64_t>(code_.read<T>()));
  }

  void push_copy(size_t distance);
  /// Moves the top value beneath the next `count - 1`.
  void rotate(size_t count);
  void branch(bool taken);
  Status push_register(uint64_t column, bool has_offset);
  Status dereference(size_t size);

  ByteReader code_;
  const ExpressionInputs& inputs_;
  unsigned operations_ = 0;
  unsigned depth_ = 0;
  /// Left unset for speed: nothing is read above `depth_`.
  std::array<uint64_t, max_depth> stack_;
  std::array<NumberType, max_depth> types_{};
};

}  // namespace unspool::dwarf
