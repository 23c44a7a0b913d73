// Random addresses of real files, against llvm-addr2line.

#include <dlfcn.h>

#include <random>
#include <sstream>

#include "base/text.hpp"
#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

/// For each address, "file:line:column" of each frame, with the file's last component.
std::vector<Lines> ask_llvm(const std::string& path, const std::vector<FileAddress>& addresses) {
  std::ostringstream input;
  for (const FileAddress address : addresses) input << "0x" << std::hex << address << '\n';
  std::vector<Lines> answers(1);
  for (const std::string& line : lines_of(output_of(
           {"llvm-addr2line", "--output-style=LLVM", "-i", "-e", path}, {.input = input.str()}))) {
    line.empty() ? answers.push_back({}) : answers.back().push_back(std::string(base_name(line)));
  }
  answers.pop_back();
  return answers;
}

void compare_with_llvm(const std::string& path) {
  Namer namer;
  symbolize::Binary& binary = namer.open(path);
  const elf::Section text = binary.file().image.find_section(".text").value();
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  std::vector<FileAddress> addresses(5000);
  for (FileAddress& address : addresses) address = text.address + random() % text.size;

  const std::vector<Lines> expected = ask_llvm(path, addresses);
  ASSERT_EQ(expected.size(), addresses.size());
  size_t compared = 0;
  for (size_t index = 0; index < addresses.size(); ++index) {
    if (expected[index].front().ends_with(":0:0")) continue;
    Lines found;
    ASSERT_TRUE(binary.calls_at(addresses[index], [&](const symbolize::Call& frame) {
      found.push_back(std::string(base_name(frame.file)) + ":" + std::to_string(frame.line) + ":" +
                      std::to_string(frame.column));
    }));
    ASSERT_EQ(found, expected[index]) << "at 0x" << std::hex << addresses[index];
    ++compared;
  }
  EXPECT_GT(compared, addresses.size() / 2);
  EXPECT_THAT(namer.warnings, ::testing::IsEmpty());
}

TEST(Oracle, AgreesOnTheSystemsCLibrary) {
  Dl_info library{};
  ASSERT_NE(dladdr(dlsym(RTLD_NEXT, "getppid"), &library), 0);
  compare_with_llvm(library.dli_fname);
}

TEST(Oracle, AgreesOnHeavilyInlinedCode) {
  const Workspace workspace;
  for (const std::string compiler : {"g++ -flto", "clang++"}) {
    SCOPED_TRACE(compiler);
    shell(workspace, compiler + " -O2 -g $P/containers.cpp -o program");
    compare_with_llvm(workspace.path("program"));
  }
}

}  // namespace
}  // namespace unspool::testing
