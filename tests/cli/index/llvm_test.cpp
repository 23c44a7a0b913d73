// Each installed llvm-gsymutil reads our indexes, and we read its.

#include <regex>

#include "support/toolchain.hpp"
#include "support/tools.hpp"
#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class Llvm : public TestWithParam<std::string> {
 protected:
  void SetUp() override {
    tools = lines_of(run({"bash", "-c", "compgen -c llvm-gsymutil | sort -u"}).out);
    REQUIRE(!tools.empty(), "llvm-gsymutil is not installed");
    shell(workspace, GetParam() +
                         " -O2 -g -gdwarf-4 -Wl,--build-id $SHOP $P/containers.cpp -o full "
                         "-Wl,-z,muldefs; strip full -o shop");
  }

  /// For every few bytes of code, LLVM's answer as `describe` would give it, if it has a line.
  std::map<FileAddress, Lines> asked(const std::string& tool, const std::string& index) {
    Words command = {tool, workspace.path(index)};
    const AddressRange code = namer.open(workspace.path("full")).layout().code();
    for (FileAddress address = code.start; address < code.end; address += 5)
      command.push_back("--address=" + std::to_string(address));
    const std::regex call(R"((?:0x(\w+):)? +(.*?)(?: ?\+ \d+)? @ .*/(.*:\d+)(?: \[inlined\])?)");
    std::map<FileAddress, Lines> answers;
    FileAddress address = 0;
    for (const std::string& line : lines_of(output_of(command))) {
      std::smatch match;
      if (!std::regex_match(line, match, call)) continue;
      if (match[1].matched) address = std::stoull(match[1], nullptr, 16);
      answers[address].push_back(match.str(2) + " " + match.str(3));
    }
    return answers;
  }

  Lines ours(const std::string& file, FileAddress address) {
    Lines calls;
    EXPECT_TRUE(namer.open(workspace.path(file)).calls_at(address, [&](symbolize::Call call) {
      if (call.linkage_name.starts_with("_Z")) call.function = call.linkage_name;
      calls.push_back(describe(call));
    }));
    return calls;
  }

  void expect_same_reading(const std::string& tool, const std::string& index) {
    const std::map<FileAddress, Lines> theirs = asked(tool, index);
    EXPECT_GT(theirs.size(), 300U);
    size_t deepest = 0;
    for (auto [address, expected] : theirs) {
      const Lines found = ours(index, address);
      // LLVM writes several rows for one address, and version 14 then reads the first, not the
      // last.
      if (index != "ours" && found.at(0) == ours("full", address).at(0)) expected[0] = found[0];
      ASSERT_EQ(found, expected) << std::hex << address;
      deepest = std::max(deepest, found.size());
    }
    EXPECT_GT(deepest, 4U);
  }

  Workspace workspace;
  Lines tools;
  Namer namer;
};

TEST_P(Llvm, ReadsOurIndexAsWeDo) {
  shell(workspace, "$UNSPOOL index full -o ours");
  const std::string build_id =
      lines_of(shell(workspace, "readelf -n full | sed -n 's/.*Build ID: //p'")).at(0);
  for (const std::string& tool : tools) {
    SCOPED_TRACE(tool);
    expect_same_reading(tool, "ours");
    // A dump decodes each record whole, and checks how its calls are nested.
    const Outcome dump = run({tool, workspace.path("ours")});
    EXPECT_THAT(dump.out + dump.err, AllOf(HasSubstr(build_id), Not(HasSubstr("error: "))));
  }
}

TEST_P(Llvm, WritesAnIndexThatWeFindAndReadAsItDoes) {
  for (const std::string& tool : tools) {
    SCOPED_TRACE(tool);
    shell(workspace, tool + " --convert full -o " + tool + "; cp " + tool + " shop.gsym");
    expect_same_reading(tool, tool);
    EXPECT_EQ(Namer().probes(workspace.path("shop"), workspace.path("full"))["probe_nested"],
              shop_answers()["probe_nested"]);
  }
}

TEST(LlvmIndex, TellsOfMergedFunctions) {
  const std::string tool = "llvm-gsymutil-22";
  REQUIRE_TOOL(tool);
  const Workspace workspace;
  write_file(workspace.path("twins.c"), R"(int* volatile nowhere;
    __attribute__((noinline)) int price(void) { return *nowhere; }
    __attribute__((noinline)) int count(void) { return *nowhere; }
    int main(int words, char** list) { return (words > 1 ? price() : count()) + !list; })");
  shell(
      workspace,
      "clang -O2 -g -ffunction-sections -fuse-ld=gold -Wl,--icf=all,--build-id twins.c -o twins\n" +
          tool + " --convert twins --merged-functions -o twins.gsym; strip twins");
  EXPECT_THAT(
      run({staged_path("bin/unspool"), "run", "./twins"}, {.directory = workspace.root()}).err,
      ContainsRegex("in (price at [^ ]* .code shared with count.|"
                    "count at [^ ]* .code shared with price.)\n"));
}

INSTANTIATE_TEST_SUITE_P(Compilers, Llvm, Values("g++", "clang++ -no-pie"));

}  // namespace
}  // namespace unspool::testing
