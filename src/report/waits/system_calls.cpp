#include "report/waits/system_calls.hpp"

#include <algorithm>
#include <cerrno>

#include "arch/x86_64/instruction.hpp"

namespace unspool::report {
namespace {

using enum KnownCall::FirstArgument;

constexpr KnownCall known_calls[] = {{"read", 0, 63, descriptor},
                                     {"write", 1, 64, descriptor},
                                     {"readv", 19, 65, descriptor},
                                     {"writev", 20, 66, descriptor},
                                     {"pread64", 17, 67, descriptor},
                                     {"pwrite64", 18, 68, descriptor},
                                     {"preadv", 295, 69, descriptor},
                                     {"pwritev", 296, 70, descriptor},
                                     {"preadv2", 327, 286, descriptor},
                                     {"pwritev2", 328, 287, descriptor},
                                     {"sendfile", 40, 71, descriptor},
                                     {"splice", 275, 76, descriptor},
                                     {"tee", 276, 77, descriptor},
                                     {"vmsplice", 278, 75, descriptor},
                                     {"copy_file_range", 326, 285, descriptor},
                                     {"ioctl", 16, 29, descriptor},
                                     {"fcntl", 72, 25, descriptor},
                                     {"flock", 73, 32, descriptor},
                                     {"fsync", 74, 82, descriptor},
                                     {"fdatasync", 75, 83, descriptor},
                                     {"sync_file_range", 277, 84, descriptor},
                                     {"fallocate", 285, 47, descriptor},
                                     {"ftruncate", 77, 46, descriptor},
                                     {"getdents64", 217, 61, descriptor},
                                     {"close", 3, 57, descriptor},
                                     {"accept", 43, 202, descriptor},
                                     {"accept4", 288, 242, descriptor},
                                     {"connect", 42, 203, descriptor},
                                     {"recvfrom", 45, 207, descriptor},
                                     {"recvmsg", 47, 212, descriptor},
                                     {"recvmmsg", 299, 243, descriptor},
                                     {"sendto", 44, 206, descriptor},
                                     {"sendmsg", 46, 211, descriptor},
                                     {"sendmmsg", 307, 269, descriptor},
                                     {"epoll_wait", 232, -1, descriptor},
                                     {"epoll_pwait", 281, 22, descriptor},
                                     {"epoll_pwait2", 441, 441, descriptor},
                                     {"io_uring_enter", 426, 426, descriptor},
                                     {"mq_timedsend", 242, 182, descriptor},
                                     {"mq_timedreceive", 243, 183, descriptor},
                                     {"poll", 7, -1, poll_list},
                                     {"ppoll", 271, 73, poll_list},
                                     {"futex", 202, 98},
                                     {"futex_waitv", 449, 449},
                                     {"nanosleep", 35, 101},
                                     {"clock_nanosleep", 230, 115},
                                     {"pause", 34, -1},
                                     {"rt_sigsuspend", 130, 133},
                                     {"rt_sigtimedwait", 128, 137},
                                     {"select", 23, -1},
                                     {"pselect6", 270, 72},
                                     {"wait4", 61, 260},
                                     {"waitid", 247, 95},
                                     {"open", 2, -1},
                                     {"openat", 257, 56},
                                     {"openat2", 437, 437},
                                     {"msgsnd", 69, 189},
                                     {"msgrcv", 70, 188},
                                     {"semop", 65, 193},
                                     {"semtimedop", 220, 192},
                                     {"io_getevents", 208, 4},
                                     {"io_pgetevents", 333, 292},
                                     {"msync", 26, 227},
                                     {"sync", 162, 81},
                                     {"getrandom", 318, 278},
                                     {"vfork", 58, -1},
                                     {"clone", 56, 220},
                                     {"clone3", 435, 435},
                                     {"restart_syscall", 219, 128}};

constexpr int64_t highest_number = 1023;
/// How far before a call its number is looked for.
constexpr size_t reach = 64;

bool is_x86_64(const unwind::Walker& walker) {
  return walker.architecture.elf_machine == EM_X86_64;
}

bool is_call_at(const unwind::Walker& walker, Address address) {
  const Bytes wanted = walker.architecture.system_call_code;
  uint8_t code[4];
  return walker.memory.read(address, {code, wanted.size()}) &&
         std::ranges::equal(wanted, Bytes(code, wanted.size()));
}

/// Besides EINTR, the kernel has five results of its own for a call that is to be made again.
bool is_interruption(uint64_t result) {
  const auto error = static_cast<int64_t>(0 - result);
  return error == EINTR || (error >= 512 && error <= 516);
}

/// Since 2.41, glibc makes each call that can be cancelled from one piece of assembly. The function
/// that calls that has the number as its seventh argument, which is on the stack.
[[gnu::noinline]] int64_t cancellable_call(const unwind::Walker& walker,
                                           const arch::Registers& registers) {
  unwind::Frame frame = unwind::Frame::interrupted(walker.architecture, registers);
  uint64_t number = 0;
  const bool is_found = walker.step(frame).is_taken() && walker.step(frame).is_taken() &&
                        walker.memory.read_word(frame.sp, number);
  return is_found ? static_cast<int64_t>(number) : -1;
}

bool runs_straight_through(Bytes code) {
  using arch::x86_64::Instruction;
  while (const std::optional<Instruction> next = arch::x86_64::decode_instruction(code)) {
    if (next->effect != Instruction::Effect::none) break;
    code = code.subspan(next->length);
  }
  return code.empty();
}

/// The constant that the code before the call at `call` has last put in the number's register; -1
/// if there is none. That is enough for a name, though not for making the call again.
int64_t likely_number(const unwind::Walker& walker, Address call) {
  uint8_t code[reach];
  if (!walker.memory.read(call - reach, code)) return -1;
  if (!is_x86_64(walker)) {
    for (size_t start = reach; start != 0; start -= 4) {
      const auto instruction = load<uint32_t>(&code[start - 4]);
      if ((instruction & 0x7fe0001f) == 0x52800008) return instruction >> 5 & 0xffff;  // mov x8, #N
    }
    return -1;
  }
  if (load<uint16_t>(&code[reach - 2]) == 0xc031) return 0;  // xor %eax, %eax
  for (size_t end = reach; end >= 5; --end) {
    const auto number = load<uint32_t>(&code[end - 4]);
    if (code[end - 5] == 0xb8 && number <= highest_number &&
        runs_straight_through(Bytes(code).subspan(end)))
      return number;
  }
  return -1;
}

}  // namespace

int64_t number_in_code(const unwind::Walker& walker, const arch::Registers& registers) {
  constexpr size_t rcx = 2;
  const Address pc = registers[walker.architecture.pc];
  uint8_t code[5];
  // A system call leaves its return address in rcx.
  if (!is_x86_64(walker) || registers[rcx] != pc || !is_call_at(walker, pc - 2) ||
      !walker.memory.read(pc - 7, code))
    return -1;
  if (code[0] == 0xb8) return load<int32_t>(code + 1);  // mov $N, %eax
  const auto start = load<uint32_t>(code);
  if (start == 0x245c894c && code[4] == 8)
    return cancellable_call(walker, registers);  // mov %r11, 8(%rsp)
  // mov N(%rsp), %rax: the same call while cancelling is turned off.
  const Address slot =
      registers[walker.architecture.sp] + static_cast<Address>(load<int8_t>(code + 4));
  uint64_t number = 0;
  return start == 0x24448b48 && walker.memory.read_word(slot, number) ? static_cast<int64_t>(number)
                                                                      : -1;
}

std::optional<SystemCall> find_interrupted_call(const unwind::Walker& walker,
                                                const arch::Registers& registers,
                                                const CallHints& hints) {
  constexpr size_t rcx = 2;
  const arch::Architecture& architecture = walker.architecture;
  const Address pc = registers[architecture.pc];
  const size_t size = architecture.system_call_code.size();
  const auto in_register = static_cast<int64_t>(registers[architecture.call_number_register]);
  SystemCall call;
  for (size_t index = 0; index < call.arguments.size(); ++index)
    call.arguments[index] = registers[architecture.call_argument_registers[index]];

  Address instruction = pc - size;
  if (hints.number >= 0 && is_interruption(registers[0])) {
    call.number = *hints.number;
  } else if ((!is_x86_64(walker) || registers[rcx] == pc + size) && is_call_at(walker, pc)) {
    // The kernel has set it back, to make the call again.
    instruction = pc;
    call.number = in_register;
  } else if (!is_interruption(registers[0]) || !is_call_at(walker, instruction)) {
    return std::nullopt;
  } else if (hints.seen && hints.seen->pc == pc && hints.seen->sp == registers[architecture.sp] &&
             std::ranges::equal(std::span(hints.seen->arguments).subspan(1),
                                std::span(call.arguments).subspan(1))) {
    call.number = hints.seen->number;
    if (!is_x86_64(walker)) call.arguments[0] = hints.seen->arguments[0];
  } else if (!is_x86_64(walker)) {
    call.number = in_register;
    call.arguments[0] = SystemCall::lost_argument;
  }

  // A sleep that has been stopped before goes on under another number.
  const KnownCall* known = find_known_call(architecture, call.number);
  if (call.number < 0 || (known != nullptr && known->name == "restart_syscall")) {
    int64_t number = number_in_code(walker, registers);
    if (number < 0) number = likely_number(walker, instruction);
    if (number >= 0) call.number = number;
  }
  return call.number >= 0 && call.number <= highest_number ? std::optional(call) : std::nullopt;
}

const KnownCall* find_known_call(const arch::Architecture& architecture, int64_t number) {
  const auto column =
      architecture.elf_machine == EM_X86_64 ? &KnownCall::x86_64 : &KnownCall::aarch64;
  const KnownCall* found = std::ranges::find(known_calls, number, column);
  return number >= 0 && found != std::end(known_calls) ? found : nullptr;
}

}  // namespace unspool::report
