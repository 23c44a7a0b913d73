#include "crash/seccomp_filter.hpp"

#include <optional>

#include "base/bytes.hpp"

namespace unspool::crash {
namespace {

std::optional<uint32_t> calculate(unsigned operation, uint32_t left, uint32_t right) {
  switch (operation) {
    case BPF_ADD:
      return left + right;
    case BPF_SUB:
      return left - right;
    case BPF_MUL:
      return left * right;
    case BPF_DIV:
      return right == 0 ? std::nullopt : std::optional(left / right);
    case BPF_AND:
      return left & right;
    case BPF_OR:
      return left | right;
    case BPF_XOR:
      return left ^ right;
    case BPF_LSH:
      return left << right % 32;
    case BPF_RSH:
      return left >> right % 32;
    case BPF_NEG:
      return -left;
    default:
      return std::nullopt;
  }
}

bool holds(unsigned condition, uint32_t left, uint32_t right) {
  if (condition == BPF_JEQ) return left == right;
  if (condition == BPF_JGT) return left > right;
  if (condition == BPF_JGE) return left >= right;
  return (left & right) != 0;
}

}  // namespace

uint32_t run_filter(std::span<const sock_filter> program, const seccomp_data& call) {
  uint32_t accumulator = 0;
  uint32_t index = 0;
  uint32_t memory[BPF_MEMWORDS] = {};
  // Jumps lead only forwards.
  for (size_t at = 0; at < program.size(); ++at) {
    const auto [code, if_true, if_false, constant] = program[at];
    const uint32_t operand = BPF_SRC(code) == BPF_X ? index : constant;
    uint32_t& slot = memory[constant % BPF_MEMWORDS];
    switch (BPF_CLASS(code)) {
      case BPF_LD:
      case BPF_LDX: {
        uint32_t& target = BPF_CLASS(code) == BPF_LD ? accumulator : index;
        if (BPF_MODE(code) == BPF_ABS) {
          if (constant > sizeof call - 4) return SECCOMP_RET_KILL_PROCESS;
          target = load<uint32_t>(reinterpret_cast<const char*>(&call) + constant);
        } else if (BPF_MODE(code) == BPF_LEN) {
          target = sizeof call;
        } else {
          target = BPF_MODE(code) == BPF_MEM ? slot : constant;
        }
        break;
      }
      case BPF_ST:
        slot = accumulator;
        break;
      case BPF_STX:
        slot = index;
        break;
      case BPF_ALU: {
        const std::optional<uint32_t> result = calculate(BPF_OP(code), accumulator, operand);
        if (!result) return SECCOMP_RET_KILL_THREAD;
        accumulator = *result;
        break;
      }
      case BPF_JMP:
        if (BPF_OP(code) == BPF_JA) {
          at += constant;
        } else {
          at += holds(BPF_OP(code), accumulator, operand) ? if_true : if_false;
        }
        break;
      case BPF_RET:
        return BPF_RVAL(code) == BPF_A ? accumulator : constant;
      default:
        BPF_MISCOP(code) == BPF_TAX ? index = accumulator : accumulator = index;
        break;
    }
  }
  return SECCOMP_RET_KILL_PROCESS;
}

}  // namespace unspool::crash
