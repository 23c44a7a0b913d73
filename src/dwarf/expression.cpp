#include "dwarf/expression.hpp"

#include <algorithm>
#include <array>

#include "base/byte_reader.hpp"

namespace unspool::dwarf {
namespace {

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
  bregx = 0x92,
  deref_size = 0x94,
  nop = 0x96,
};

constexpr size_t max_depth = 64;
constexpr unsigned max_operations = 10'000;
constexpr Error bad_expression{ErrorKind::malformed, "invalid DWARF expression"};

Result<uint64_t> combine(Op op, uint64_t left, uint64_t right) {
  const auto signed_left = static_cast<int64_t>(left);
  const auto signed_right = static_cast<int64_t>(right);
  if ((op == Op::div || op == Op::mod) && right == 0) return bad_expression;
  switch (op) {
    case Op::bit_and:
      return left & right;
    case Op::bit_or:
      return left | right;
    case Op::bit_xor:
      return left ^ right;
    case Op::plus:
      return left + right;
    case Op::minus:
      return left - right;
    case Op::mul:
      return left * right;
    // Dividing the lowest number by -1 would trap.
    case Op::div:
      return signed_right == -1 ? 0 - left : static_cast<uint64_t>(signed_left / signed_right);
    case Op::mod:
      return left % right;
    case Op::shl:
      return right < 64 ? left << right : 0;
    case Op::shr:
      return right < 64 ? left >> right : 0;
    case Op::shra:
      return static_cast<uint64_t>(signed_left >> std::min<uint64_t>(right, 63));
    case Op::eq:
      return uint64_t{left == right};
    case Op::ne:
      return uint64_t{left != right};
    case Op::ge:
      return uint64_t{signed_left >= signed_right};
    case Op::gt:
      return uint64_t{signed_left > signed_right};
    case Op::le:
      return uint64_t{signed_left <= signed_right};
    case Op::lt:
      return uint64_t{signed_left < signed_right};
    default:
      return Error{ErrorKind::unsupported, "DWARF operation not allowed in call frame information"};
  }
}

/// Misuse of the stack fails the reader, which ends the program.
class Machine {
 public:
  Machine(Bytes expression, const ExpressionInputs& inputs) : code_(expression), inputs_(inputs) {}

  Result<uint64_t> run(std::optional<uint64_t> first) {
    if (first) push(*first);
    for (unsigned count = 0; !code_.at_end(); ++count) {
      if (count == max_operations)
        return Error{ErrorKind::too_large, "DWARF expression runs too long"};
      UNSPOOL_CHECK(execute(code_.u8()));
    }
    const uint64_t result = pop();
    if (!code_.ok()) return bad_expression;
    return result;
  }

 private:
  void push(uint64_t value) {
    if (depth_ == max_depth) return code_.fail();
    stack_[depth_++] = value;
  }

  template <class T>
  void push_constant() {
    push(static_cast<uint64_t>(code_.read<T>()));
  }

  uint64_t pick(size_t distance) {
    if (distance < depth_) return stack_[depth_ - 1 - distance];
    code_.fail();
    return 0;
  }

  uint64_t pop() {
    const uint64_t value = pick(0);
    if (depth_ != 0) --depth_;
    return value;
  }

  /// Moves the top value beneath the next `count - 1`.
  void rotate(size_t count) {
    if (depth_ < count) return code_.fail();
    for (size_t index = depth_ - 1; index > depth_ - count; --index) {
      std::swap(stack_[index], stack_[index - 1]);
    }
  }

  void branch(bool taken) {
    const auto distance = static_cast<uint64_t>(code_.read<int16_t>());
    if (taken) code_.seek(code_.offset() + distance);
  }

  Status push_register(uint64_t column, bool has_offset) {
    UNSPOOL_TRY(value, inputs_.read_register(column));
    push(value + (has_offset ? static_cast<uint64_t>(code_.sleb128()) : 0));
    return {};
  }

  Status dereference(size_t size) {
    const uint64_t address = pop();
    if (!code_.ok() || size == 0 || size > sizeof(uint64_t)) return bad_expression;
    UNSPOOL_TRY(value, inputs_.read_memory(address, size));
    push(value);
    return {};
  }

  Status execute(uint8_t byte) {
    const auto among_32_from = [byte](Op first) {
      return static_cast<uint8_t>(byte - static_cast<uint8_t>(first));
    };
    if (const uint8_t column = among_32_from(Op::reg0); column < 32)
      return push_register(column, false);
    if (const uint8_t column = among_32_from(Op::breg0); column < 32)
      return push_register(column, true);
    if (const uint8_t literal = among_32_from(Op::lit0); literal < 32) {
      push(literal);
      return {};
    }
    switch (const auto op = static_cast<Op>(byte)) {
      case Op::regx:
        return push_register(code_.uleb128(), false);
      case Op::bregx:
        return push_register(code_.uleb128(), true);
      case Op::deref:
        return dereference(sizeof(uint64_t));
      case Op::deref_size:
        return dereference(code_.u8());
      case Op::addr:
      case Op::const8u:
      case Op::const8s:
        push_constant<uint64_t>();
        break;
      case Op::const1u:
        push_constant<uint8_t>();
        break;
      case Op::const1s:
        push_constant<int8_t>();
        break;
      case Op::const2u:
        push_constant<uint16_t>();
        break;
      case Op::const2s:
        push_constant<int16_t>();
        break;
      case Op::const4u:
        push_constant<uint32_t>();
        break;
      case Op::const4s:
        push_constant<int32_t>();
        break;
      case Op::constu:
        push(code_.uleb128());
        break;
      case Op::consts:
        push(static_cast<uint64_t>(code_.sleb128()));
        break;
      case Op::dup:
        push(pick(0));
        break;
      case Op::over:
        push(pick(1));
        break;
      case Op::pick:
        push(pick(code_.u8()));
        break;
      case Op::drop:
        pop();
        break;
      case Op::swap:
        rotate(2);
        break;
      case Op::rot:
        rotate(3);
        break;
      case Op::abs:
        push(static_cast<int64_t>(pick(0)) < 0 ? 0 - pop() : pop());
        break;
      case Op::neg:
        push(0 - pop());
        break;
      case Op::bit_not:
        push(~pop());
        break;
      case Op::plus_uconst:
        push(pop() + code_.uleb128());
        break;
      case Op::bra:
        branch(pop() != 0);
        break;
      case Op::skip:
        branch(true);
        break;
      case Op::nop:
        break;
      default: {
        const uint64_t right = pop();
        UNSPOOL_TRY(value, combine(op, pop(), right));
        push(value);
      }
    }
    return {};
  }

  ByteReader code_;
  const ExpressionInputs& inputs_;
  size_t depth_ = 0;
  std::array<uint64_t, max_depth> stack_{};
};

}  // namespace

Result<uint64_t> evaluate(Bytes expression, const ExpressionInputs& inputs,
                          std::optional<uint64_t> first) {
  return Machine(expression, inputs).run(first);
}

}  // namespace unspool::dwarf
