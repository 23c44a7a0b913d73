#include <gtest/gtest.h>

#include <sstream>

#include "arch/x86_64/instruction.hpp"
#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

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

}  // namespace
}  // namespace unspool::testing
