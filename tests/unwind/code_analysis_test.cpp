#include "unwind/guess/code_analysis.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <ucontext.h>

#include <csignal>
#include <random>
#include <sstream>

#include "arch/x86_64/instruction.hpp"
#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"
#include "unwind/guess_oracle.hpp"

extern "C" {
#include "programs/frame_kinds.h"
}

namespace unspool::testing {
namespace {

TEST(CodeAnalysis, InstructionsAreAsLongAsObjdumpSays) {
  const std::string libc = lines_of(output_of({"cc", "-print-file-name=libc.so.6"})).at(0);
  size_t count = 0;
  for (const std::string& line : lines_of(output_of({"objdump", "-dw", "-j.text", libc}))) {
    const size_t start = line.find(":\t");
    if (start == std::string::npos) continue;
    std::istringstream digits(line.substr(start + 2, line.find('\t', start + 2) - start - 2));
    std::vector<uint8_t> code;
    for (unsigned byte = 0; digits >> std::hex >> byte;) code.push_back(static_cast<uint8_t>(byte));
    if (code.size() > 1 && code[0] == 0x9b) continue;  // objdump joins fwait to what follows.
    const auto instruction = arch::x86_64::decode_instruction(code);
    ASSERT_TRUE(instruction && instruction->length == code.size()) << line;
    ASSERT_FALSE(arch::x86_64::decode_instruction(Bytes(code).first(code.size() - 1))) << line;
    ++count;
  }
  EXPECT_GT(count, 100'000U);
}

TEST(CodeAnalysis, FindsTheCallersOfCompiledCodeWithoutTablesOrFramePointers) {
  const Workspace workspace;
  const std::string programs = source_path("tests/unwind/programs/");
  for (const std::string compiler : {"gcc", "clang"}) {
    for (const std::string level : {"-O0", "-O2", "-Os"}) {
      const std::string bare = workspace.build(
          "bare.o", {compiler, level, "-c", "-fomit-frame-pointer", "-fno-unwind-tables",
                     "-fno-asynchronous-unwind-tables", programs + "frame_kinds.c"});
      const Outcome outcome =
          run({workspace.build("guessed", {"cc", programs + "guessed.c", bare}, unspool_flags())});
      EXPECT_EQ(outcome.status, 0) << compiler << ' ' << level << ": " << outcome;
    }
  }
}

TEST(CodeAnalysis, NeverContradictsTheTablesOfSystemLibraries) {
  for (const char* symbol : {"qsort", "__cxa_throw"}) {
    const auto module = process::find_local_module(to_address(dlsym(RTLD_DEFAULT, symbol)));
    ASSERT_TRUE(module);
    const unwind::GuessTally tally = unwind::judge_functions(module->range, 20, 1);
    EXPECT_EQ(tally.wrong, 0U) << tally;
    EXPECT_GT(tally.right, std::max<size_t>(5000, tally.declined)) << tally;
  }
}

unwind::GuessTally stepped_tally;
volatile bool is_stepping = false;

void judge_step(int /*signal*/, siginfo_t* /*info*/, void* context) {
  constexpr greg_t trap_flag = 0x100;
  greg_t& flags = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
  flags = is_stepping ? flags | trap_flag : flags & ~trap_flag;
  auto frame = unwind::Frame::interrupted(arch::host, arch::registers_from_context(context));
  for (int depth = 0; depth < 3 && unwind::judge_guess(frame, stepped_tally);) ++depth;
}

TEST(CodeAnalysis, AgreesWithTheTablesAtEachInstructionOfEveryKindOfFrame) {
  struct sigaction action{};
  action.sa_sigaction = judge_step;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &action, nullptr);
  const Workspace workspace;
  for (const std::string compiler : {"gcc", "clang"}) {
    for (const std::string level : {"-O0", "-Os", "-O3"}) {
      for (const std::string guard : {"-fstack-protector-all", "-fstack-clash-protection"}) {
        const std::string name = std::string(compiler).append(level).append(guard);
        const std::string built =
            workspace.build(name, {compiler, level, guard, "-shared", "-fPIC",
                                   source_path("tests/unwind/programs/frame_kinds.c")});
        void* function = dlsym(dlopen(built.c_str(), RTLD_LAZY), "kinds_run");
        stepped_tally = {};
        is_stepping = true;
        asm volatile("int3");
        reinterpret_cast<decltype(&kinds_run)>(function)([](const shadow_stack*) {});
        is_stepping = false;
        EXPECT_EQ(stepped_tally.wrong, 0U) << stepped_tally;
        EXPECT_GT(stepped_tally.right, stepped_tally.declined) << name << ": " << stepped_tally;
      }
    }
  }
}

TEST(CodeAnalysis, FindsNoWrongCallerAtAnyInstructionOfMusl) {
  const Workspace workspace;
  const Outcome outcome = run(
      {workspace.build("stepped", {"musl-gcc", "-O2", "-fno-builtin", "-I" + source_path("include"),
                                   source_path("tests/unwind/programs/stepped.c"),
                                   staged_path("lib/libunspool.a")})});
  EXPECT_EQ(outcome.status, 0) << outcome;
}

/// The same bytes over and over, at every address.
struct EndlessMemory final : process::Memory {
  bool read(Address address, std::span<uint8_t> out) override {
    ++reads;
    for (uint8_t& byte : out) byte = pattern[address++ % pattern.size()];
    return true;
  }

  std::vector<uint8_t> pattern;
  size_t reads = 0;
};

TEST(CodeAnalysis, TheWorkIsBoundedWhateverTheBytes) {
  // Calls, branches, jumps, prefixes, pushes and small distances.
  constexpr uint8_t bytes[] = {0xe8, 0xe8, 0x74, 0xeb, 0xff, 0x15, 0x25, 0x66,
                               0x55, 0x90, 0xfb, 0x00, 0x00, 0x01, 0xc9, 0xc3};
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    EndlessMemory memory;
    memory.pattern.resize(1 + random() % 12);
    for (uint8_t& byte : memory.pattern) byte = bytes[random() % std::size(bytes)];
    const Address sp = round % 3 == 0 ? UINT64_MAX - 7 : 0x10008;
    const unwind::CodePosition at{
        random(), sp, sp + 1024,
        round % 2 == 0 ? unwind::AddressKind::interrupted : unwind::AddressKind::return_address};
    unwind::analyze_code(memory, at);
    unwind::may_be_return_slot(memory, at, sp);
    unwind::may_be_return_slot(memory, at, at.fp + 8);
    ASSERT_LT(memory.reads, 300'000U) << round;
  }
}

}  // namespace
}  // namespace unspool::testing
