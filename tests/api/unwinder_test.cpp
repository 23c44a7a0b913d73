#include <gmock/gmock.h>

#include <map>
#include <unspool/unwinder.hpp>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class Samples : public Test {
 protected:
  std::string build(const Words& compiler) {
    return workspace_.build("samples",
                            compiler + Words{"-I" + source_path("tests"),
                                             source_path("tests/api/programs/samples.c"), kinds_},
                            unspool_flags());
  }

  std::string build_plugin(const std::string& padding, const Words& flags = {}) {
    return workspace_.build(padding + ".so", target_gcc() + flags +
                                                 Words{"-O2", "-g", "-shared", "-fPIC",
                                                       "-DPADDING=" + padding, kinds_});
  }

  static void passes(const Words& command) {
    const Outcome outcome = run(on_target(command));
    EXPECT_EQ(outcome.status, 0) << command.at(1) << ": " << outcome;
  }

 private:
  const std::string kinds_ = source_path("tests/unwind/programs/frame_kinds.c");
  Workspace workspace_;
};

TEST_F(Samples, GiveTheTracesThatWereCaptured) {
  for (const Words& compiler : {target_gcc() + Words{"-O2", "-fno-pie", "-no-pie"},
                                target_gcc() + Words{"-O2", "-fno-omit-frame-pointer"},
                                target_clang() + Words{"-O2", "-fuse-ld=lld"}}) {
    SCOPED_TRACE(compiler.back());
    const std::string program = build(compiler);
    passes({program, "at_any_instruction"});
    passes({program, "by_callback_and_in_part"});
  }
}

#ifdef __x86_64__
TEST_F(Samples, CrossCodeWithoutTablesAsACaptureDoes) {
  passes({build(target_gcc() + Words{"-O2", "-fno-asynchronous-unwind-tables", "-Wl,-z,now"}),
          "without_tables"});
}
#endif

TEST_F(Samples, FollowModulesThatComeAndGo) {
  const std::string program = build(target_gcc() + Words{"-O2"});
  const std::string stripped = build_plugin("300");
  output_of({"llvm-objcopy", "--only-keep-debug", stripped, stripped + ".debug"});
  output_of(
      {"llvm-objcopy", "--strip-debug", "--add-gnu-debuglink=" + stripped + ".debug", stripped});
  passes({program, "short_of_descriptors", stripped});
  for (const Words& flags : {Words{"-Wl,--build-id"}, Words{"-Wl,--build-id=none"}}) {
    SCOPED_TRACE(flags[0]);
    const Words plugins{build_plugin("100", flags), build_plugin("200", flags)};
    passes(Words{program, "replaced_plugins"} + plugins);
    passes(Words{program, "lost_files"} + plugins);
  }
}

class EitherArchitecture : public TestWithParam<const char*> {
 protected:
  static constexpr uint64_t bias = 0x7f00'0000'0000;
  static constexpr uint64_t sp = 0x7ffc'0000'1000;

  EitherArchitecture() {
    for (const std::string& line : lines_of(output_of({"llvm-nm", "--defined-only", library})))
      at[line.substr(19)] = bias + std::stoull(line, nullptr, 16);
  }

  std::string build(const std::string& name, const Words& flags) const {
    return workspace.build(
        name, Words{"clang", std::string("--target=") + GetParam() + "-linux-gnu", "-shared",
                    "-nostdlib", "-fuse-ld=lld", "-Wl,-Bsymbolic,-z,max-page-size=65536",
                    source_path("tests/api/programs/three_calls.S")} +
                  flags);
  }

  Words functions_of(const sampled_trace& trace) {
    Words names;
    for (const frame& call : walker.frames(trace)) names.push_back(call.function());
    return names;
  }

  int error_of_adding(const unspool_module& module) {
    try {
      walker.add_module(module);
      return 0;
    } catch (const std::system_error& error) {
      return error.code().value();
    }
  }

  const bool is_arm = GetParam() == std::string("aarch64");
  const Workspace workspace;
  const std::string library = build("calls.so", {"-Wl,--build-id=0x0123456789abcdef"});
  std::map<std::string, uint64_t> at;
  unwinder walker{{.architecture = GetParam()}};
};

INSTANTIATE_TEST_SUITE_P(, EitherArchitecture, Values("x86_64", "aarch64"));

TEST_P(EitherArchitecture, IsUnwoundOnAnyHost) {
  std::string bytes = read_file(library);
  walker.add_module(
      {.path = "a name", .bytes = bytes.data(), .byte_count = bytes.size(), .bias = bias});
  bytes.assign(bytes.size(), '\0');

  const uint64_t signature = is_arm ? 0x0055'0000'0000'0000 : 0;
  // On AArch64 the first word is not part of the stack.
  const uint64_t stack[] = {at["in_middle"], 0, at["in_outer"] | signature};
  const unspool_registers registers{at["in_epilogue"], is_arm ? sp + 8 : sp, sp + 8,
                                    at["in_middle"]};
  const sampled_trace trace = walker.unwind(
      {.registers = &registers, .stack = stack, .stack_size = sizeof stack, .stack_address = sp});
  EXPECT_THAT(trace.addresses, ElementsAre(at["in_epilogue"], at["in_middle"], at["in_outer"]));
  EXPECT_THAT(functions_of(trace), ElementsAre("leaf", "middle", "outer"));
  EXPECT_EQ(trace.walk.stop, UNSPOOL_STOP_END_OF_STACK);
  EXPECT_EQ(walker.frames(trace)[0].module(), "a name");
  EXPECT_EQ(walker.counts().misses, 3U);

  // The same address is the start of leaf, unless it is a return address.
  const unspool_registers suspended{at["in_middle"], sp + 8, sp + 8};
  const sampled_trace fiber = walker.unwind({.registers = &suspended,
                                             .stack = stack + 1,
                                             .stack_size = 16,
                                             .flags = UNSPOOL_SAMPLE_SUSPENDED});
  EXPECT_THAT(functions_of(fiber), ElementsAre("middle", "outer"));
  EXPECT_EQ(walker.counts().hits, 2U);
  EXPECT_EQ(walker.unwind(registers, stack + (is_arm ? 1 : 0), 16, 1).walk.stop,
            UNSPOOL_STOP_BUFFER_FULL);
}

TEST_P(EitherArchitecture, AModuleTakesThePlaceOfAnotherButNotOfOneInItsGap) {
  const std::string other = build(
      "other.so", {"-Wl,--build-id=0xfedcba9876543210", "-DLEAF_IS_OUTERMOST", "-Dleaf=last"});
  const uint64_t stack[] = {at["in_outer"]};
  const unspool_registers registers{at["in_epilogue"], sp, 0, at["in_outer"]};
  const auto functions = [&] {
    return functions_of(walker.unwind(registers, stack, sizeof stack));
  };
  walker.add_module(library, bias);
  EXPECT_THAT(functions(), ElementsAre("leaf", "outer"));
  walker.add_module(other, bias);
  EXPECT_THAT(functions(), ElementsAre("last"));

  const uint64_t gap = bias + 0x4000;
  walker.add_module(build("small.so", {"-Wl,-z,max-page-size=4096"}), gap);
  const uint64_t misses = walker.counts().misses;
  walker.add_module(other, bias);
  EXPECT_THAT(functions(), ElementsAre("last"));
  EXPECT_EQ(walker.counts().misses, misses) << "adding it again keeps its rules";

  walker.add_module(library, bias);
  EXPECT_THAT(functions(), ElementsAre("leaf", "outer"));
  EXPECT_TRUE(walker.remove_module(gap));
  EXPECT_THAT(functions(), ElementsAre("leaf", "outer"));
  EXPECT_TRUE(walker.remove_module(gap));
  EXPECT_THAT(functions(), ElementsAre(""));
}

TEST_P(EitherArchitecture, ASecondMappingOfOnePageOfTheFileIsTheSameModule) {
  const std::string extra = workspace.path("extra.s");
  write_file(extra, ".section .far, \"awx\"\nfar: nop\n.size far, . - far\n");
  const std::string split = build(
      "split.so",
      {extra,
       "-Wl,-z,max-page-size=4096,--section-start=.text=0x1400,--section-start=.far=0x200600"});
  for (const uint64_t page : {0x1000, 0x200000})
    walker.add_module({.path = split.c_str(), .code_address = bias + page});
  EXPECT_THAT(functions_of({{bias + 0x1400, bias + 0x200600},
                            {UNSPOOL_EXACT_ADDRESS, UNSPOOL_EXACT_ADDRESS}}),
              ElementsAre("outer", "far"));
}

TEST_P(EitherArchitecture, SaysWhyAModuleIsRefused) {
  const char* path = library.c_str();
  EXPECT_EQ(error_of_adding({}), EINVAL);
  EXPECT_EQ(error_of_adding({.path = "/nonexistent"}), ENOENT);
  EXPECT_EQ(error_of_adding({.bytes = "text", .byte_count = 4}), ENOEXEC);
  EXPECT_EQ(error_of_adding({.bytes = read_file(library).data(), .byte_count = 700}), ENOEXEC);
  EXPECT_EQ(error_of_adding({.path = path, .bias = 1}), EINVAL);
  EXPECT_EQ(error_of_adding({.path = path, .bias = UINT64_MAX - 4095}), EINVAL);
  EXPECT_EQ(error_of_adding({.path = path, .code_address = bias, .code_offset = 1 << 20}), EINVAL);
  EXPECT_EQ(error_of_adding({.path = path, .build_id = "\x01\x23", .build_id_size = 2}), ESTALE);
  EXPECT_EQ(error_of_adding(
                {.path = path, .build_id = "\x01\x23\x45\x67\x89\xab\xcd\xef", .build_id_size = 8}),
            0);
  EXPECT_THAT(
      [&] { unwinder({.architecture = is_arm ? "x86_64" : "aarch64"}).add_module(library, bias); },
      ThrowsMessage<std::system_error>(
          HasSubstr("calls.so: the file is for another architecture")));
  EXPECT_THROW(unwinder({.architecture = "riscv64"}), std::system_error);
  EXPECT_THROW(walker.unwind(unspool_sample{}), std::system_error);
}

}  // namespace
}  // namespace unspool::testing
