#include "crash/seccomp_filter.hpp"

#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <random>

#include "base/system.hpp"

namespace unspool::crash {
namespace {

using Program = std::vector<sock_filter>;

constexpr uint16_t code(unsigned value) { return static_cast<uint16_t>(value); }

/// Judges only getppid, which it fails with an error number that it works out from the arguments.
Program random_program(std::mt19937& random) {
  const auto below = [&](size_t limit) { return static_cast<uint32_t>(random() % limit); };
  const auto one_of = [&](std::initializer_list<unsigned> all) {
    return all.begin()[below(all.size())];
  };
  Program program = {{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                     {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, SYS_getppid},
                     {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
                     {BPF_ST, 0, 0, 0},
                     {BPF_ST, 0, 0, 1}};
  for (uint32_t left = 30; left-- > 0;) {
    const auto jump = [&] { return static_cast<uint8_t>(below(std::min(left, 3U) + 1)); };
    const unsigned source = one_of({BPF_K, BPF_X});
    const sock_filter choices[] = {
        {BPF_LD | BPF_W | BPF_ABS, 0, 0,
         static_cast<uint32_t>(offsetof(seccomp_data, args)) + 4 * below(12)},
        {code(one_of({BPF_LD, BPF_LDX}) | one_of({BPF_IMM, BPF_MEM, BPF_LEN})), 0, 0, below(2)},
        {code(one_of({BPF_ST, BPF_STX, BPF_MISC | BPF_TAX, BPF_MISC | BPF_TXA, BPF_ALU | BPF_NEG})),
         0, 0, below(2)},
        {code(BPF_ALU | source | one_of({BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR, BPF_XOR})), 0,
         0, below(UINT32_MAX)},
        {code(BPF_ALU | one_of({BPF_DIV, BPF_LSH, BPF_RSH})), 0, 0, 1 + below(7)},
        {code(BPF_JMP | source | one_of({BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET})), jump(), jump(),
         below(UINT32_MAX)},
        {BPF_JMP | BPF_JA, 0, 0, jump()}};
    program.push_back(choices[below(std::size(choices))]);
  }
  program.push_back({BPF_ALU | BPF_AND | BPF_K, 0, 0, 0xff});
  program.push_back({BPF_ALU | BPF_OR | BPF_K, 0, 0, SECCOMP_RET_ERRNO});
  program.push_back({BPF_RET | BPF_A, 0, 0, 0});
  return program;
}

/// The error number that a child gets under the filter; nothing if it cannot be installed.
std::optional<int> ask_kernel(Program& program, const seccomp_data& call) {
  const pid_t child = fork();
  if (child == 0) {
    const sock_fprog filter{static_cast<uint16_t>(program.size()), program.data()};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) raise(SIGKILL);
    const auto [a, b, c, d, e, f] = call.args;
    sys::call(SYS_exit_group, -sys::call(SYS_getppid, a, b, c, d, e, f));
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? std::optional(WEXITSTATUS(status)) : std::nullopt;
}

TEST(SeccompFilter, RandomProgramsGiveTheKernelsVerdict) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    Program program = random_program(random);
    seccomp_data call{.nr = SYS_getppid};
    for (auto& argument : call.args) argument = uint64_t{random()} << 32 | random();
    const std::optional<int> error = ask_kernel(program, call);
    ASSERT_TRUE(error) << "the kernel refuses program " << round;
    ASSERT_EQ(run_filter(program, call), SECCOMP_RET_ERRNO | *error) << "program " << round;
  }
}

TEST(SeccompFilter, OnlyKillingAndTrappingHarm) {
  EXPECT_TRUE(is_harmless(SECCOMP_RET_ALLOW));
  EXPECT_TRUE(is_harmless(SECCOMP_RET_ERRNO | EPERM));
  EXPECT_FALSE(is_harmless(SECCOMP_RET_TRAP | 7));
  EXPECT_FALSE(is_harmless(SECCOMP_RET_KILL_THREAD));
  EXPECT_FALSE(is_harmless(run_filter({}, {}))) << "a program with no end";
}

}  // namespace
}  // namespace unspool::crash
