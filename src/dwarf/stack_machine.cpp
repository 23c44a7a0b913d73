#include "dwarf/stack_machine.hpp"

#include <algorithm>

namespace unspool::dwarf {
namespace {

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
      return Error{ErrorKind::unsupported, "unsupported DWARF operation"};
  }
}

}  // namespace

Result<Op> StackMachine::next() {
  if (operations_++ == max_operations)
    return Error{ErrorKind::too_large, "DWARF expression runs too long"};
  return Op{code_.u8()};
}

void StackMachine::push(uint64_t value, NumberType type) {
  if (depth_ == max_depth) return code_.fail();
  types_[depth_] = type;
  stack_[depth_++] = value;
}

uint64_t StackMachine::pop() {
  if (depth_ != 0) return stack_[--depth_];
  code_.fail();
  return 0;
}

void StackMachine::push_copy(size_t distance) {
  if (distance >= depth_) return code_.fail();
  push(stack_[depth_ - 1 - distance], types_[depth_ - 1 - distance]);
}

void StackMachine::rotate(size_t count) {
  if (depth_ < count) return code_.fail();
  for (size_t index = depth_ - 1; index > depth_ - count; --index) {
    std::swap(stack_[index], stack_[index - 1]);
    std::swap(types_[index], types_[index - 1]);
  }
}

void StackMachine::branch(bool taken) {
  const auto distance = static_cast<uint64_t>(code_.read<int16_t>());
  if (taken) code_.seek(code_.offset() + distance);
}

Status StackMachine::push_register(uint64_t column, bool has_offset) {
  UNSPOOL_TRY(value, inputs_.read_register(column));
  push(value + (has_offset ? static_cast<uint64_t>(code_.sleb128()) : 0));
  return {};
}

Status StackMachine::dereference(size_t size) {
  const uint64_t address = pop();
  if (!code_.ok() || size == 0 || size > sizeof(uint64_t)) return bad_expression;
  UNSPOOL_TRY(value, inputs_.read_memory(address, size));
  push(value);
  return {};
}

Status StackMachine::execute(Op op) {
  if (const auto column = among_32_from(Op::reg0, op)) return push_register(*column, false);
  if (const auto column = among_32_from(Op::breg0, op)) return push_register(*column, true);
  if (const auto literal = among_32_from(Op::lit0, op)) {
    push(*literal);
    return {};
  }
  switch (op) {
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
      push_copy(0);
      break;
    case Op::over:
      push_copy(1);
      break;
    case Op::pick:
      push_copy(code_.u8());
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
    case Op::abs: {
      const uint64_t value = pop();
      push(static_cast<int64_t>(value) < 0 ? 0 - value : value);
      break;
    }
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

}  // namespace unspool::dwarf
