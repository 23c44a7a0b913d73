#include "dwarf/typed_numbers.hpp"

#include <bit>

namespace unspool::dwarf {
namespace {

double real_of(uint64_t bits, NumberType type) {
  if (type.kind == NumberType::real) {
    return type.size == sizeof(float) ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                      : std::bit_cast<double>(bits);
  }
  return type.kind == NumberType::signed_integer ? static_cast<double>(static_cast<int64_t>(bits))
                                                 : static_cast<double>(bits);
}

/// A double is so much wider than a float that rounding twice does no harm.
void push_real(StackMachine& machine, double value, NumberType type) {
  machine.push(type.size == sizeof(float) ? std::bit_cast<uint32_t>(static_cast<float>(value))
                                          : std::bit_cast<uint64_t>(value),
               type);
}

bool is_comparison(Op op) { return op >= Op::eq && op <= Op::ne; }

template <class T>
bool compare(Op op, T left, T right) {
  if (op == Op::eq || op == Op::ne) return (left == right) == (op == Op::eq);
  if (op == Op::ge || op == Op::gt) return op == Op::ge ? left >= right : left > right;
  return op == Op::le ? left <= right : left < right;
}

Status execute_real(StackMachine& machine, Op op, NumberType type) {
  const double right = real_of(machine.pop(), type);
  if (op == Op::neg || op == Op::abs) {
    push_real(machine, op == Op::neg ? -right : __builtin_fabs(right), type);
    return {};
  }
  const double left = real_of(machine.pop(), type);
  if (is_comparison(op)) {
    machine.push(compare(op, left, right) ? 1 : 0);
  } else if (op == Op::plus || op == Op::minus) {
    push_real(machine, op == Op::plus ? left + right : left - right, type);
  } else if (op == Op::mul || op == Op::div) {
    push_real(machine, op == Op::mul ? left * right : left / right, type);
  } else {
    return bad_expression;
  }
  return {};
}

/// Whether the machine would take the operands to have the other signedness.
bool depends_on_sign(Op op, NumberType type) {
  return type.kind == NumberType::signed_integer ? op == Op::mod || op == Op::shr
                                                 : op == Op::div || is_comparison(op);
}

Status execute_by_sign(StackMachine& machine, Op op, NumberType type) {
  const uint64_t right = machine.pop();
  const uint64_t left = machine.pop();
  const auto divisor = static_cast<int64_t>(right);
  if (is_comparison(op)) {
    machine.push(compare(op, left, right) ? 1 : 0);
  } else if (op == Op::shr) {
    push_typed(machine, right < 64 ? extend(left, type.size * 8U, false) >> right : 0, type);
  } else if (right == 0) {
    return bad_expression;
  } else if (op == Op::div) {
    push_typed(machine, left / right, type);
  } else {
    const int64_t rest = divisor == -1 ? 0 : static_cast<int64_t>(left) % divisor;
    push_typed(machine, static_cast<uint64_t>(rest), type);
  }
  return {};
}

}  // namespace

void push_typed(StackMachine& machine, uint64_t bits, NumberType type) {
  const bool is_signed = type.kind == NumberType::signed_integer;
  machine.push(type.size == 0 ? bits : extend(bits, type.size * 8U, is_signed), type);
}

Status convert_top(StackMachine& machine, NumberType type) {
  const NumberType former = machine.top_type();
  uint64_t bits = machine.pop();
  const double real = real_of(bits, former);
  if (type.kind == NumberType::real) {
    push_real(machine, real, type);
    return {};
  }
  if (former.kind == NumberType::real) {
    const bool fits = real >= -0x1p63 && real < 0x1p64;
    if (!fits) return bad_expression;
    bits =
        real < 0 ? static_cast<uint64_t>(static_cast<int64_t>(real)) : static_cast<uint64_t>(real);
  }
  push_typed(machine, bits, type);
  return {};
}

Status execute_typed(StackMachine& machine, Op op) {
  const NumberType type = machine.top_type();
  const bool is_arithmetic = op >= Op::abs && op <= Op::bit_xor;
  if (type.size == 0 || (!is_arithmetic && !is_comparison(op))) return machine.execute(op);
  if (type.kind == NumberType::real) return execute_real(machine, op, type);
  if (depends_on_sign(op, type)) return execute_by_sign(machine, op, type);
  UNSPOOL_CHECK(machine.execute(op));
  if (is_arithmetic) push_typed(machine, machine.pop(), type);
  return {};
}

}  // namespace unspool::dwarf
