#include <gmock/gmock.h>

#include "targets.hpp"

namespace unspool::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

TEST(InspectApi, NamesTheFramesOfAProcessThatHasEndedSince) {
  const Workspace workspace;
  const std::string program =
      workspace.build("example", {"gcc", "-g", source_path("examples/inspect.c")}, unspool_flags());
  EXPECT_THAT(output_of({program}),
              ContainsRegex("thread [0-9]+ \"example\"\n.*  main at [^\n]*inspect.c:"));
}

TEST(InspectApi, ReadsACoreAsTheCommandDoes) {
  const Workspace workspace;
  const std::string client = build_program(workspace, "client.c", unspool_flags());
  const std::string core = kernel_core(workspace, {threads_program(), "segv"});
  EXPECT_EQ(output_of({client, core}),
            "small options: invalid argument\n"
            "signal 11: SIGSEGV, access to address 0x0 (null pointer)\n"
            "top: shop::poke(int*) in " +
                threads_program() + "\n" + unspool({"core", core, "--json"}).out);
  EXPECT_THAT(output_of({client, core, client}),
              HasSubstr("warning: " + client + ": the file is from another build"));
  EXPECT_THAT(output_of({client, client}), HasSubstr("not a core file"));
  std::filesystem::resize_file(core, std::filesystem::file_size(core) - 100'000);
  EXPECT_THAT(output_of({client, core}), HasSubstr("\nwarning: the core file is truncated\n"));
}

TEST(InspectApi, SaysWhenItIsOutOfMemory) {
  const Workspace workspace;
  EXPECT_EQ(output_of({build_program(workspace, "no_memory.c", unspool_flags()),
                       kernel_core(workspace, {threads_program(), "segv"})}),
            "out of memory: Cannot allocate memory\n");
}

}  // namespace
}  // namespace unspool::testing
