// Builds the programs of programs/ with real compilers. Each checks its own traces.

#include <gmock/gmock.h>

#include <sstream>

#include "arch/host.hpp"
#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"
#include "unwind/older_glibc.hpp"

namespace unspool::testing {
namespace {

using ::testing::ContainsRegex;

std::string program(const std::string& name) {
  return source_path("tests/unwind/programs/" + name);
}

class Programs : public ::testing::Test {
 protected:
  std::string build(const Words& compiler, const Words& sources,
                    const Words& libraries = unspool_flags()) {
    Words command = compiler + Words{"-pthread"};
    for (const std::string& source : sources) command.push_back(program(source));
    return workspace_.build("built" + std::to_string(++built_), command, libraries);
  }

  std::string build_plugin(const Words& compiler) {
    return build(compiler + Words{"-shared", "-fPIC"}, {"frame_kinds.c"}, {});
  }

  static std::string passes(const Words& command) {
    const Outcome outcome = run(on_target(command));
    EXPECT_EQ(outcome.status, 0) << command.at(1) << ": " << outcome;
    return outcome.out;
  }

  const Words optimized = target_gcc() + Words{"-O2", "-g"};

 private:
  Workspace workspace_;
  int built_ = 0;
};

TEST_F(Programs, TracesEqualLibgccsForEachCompilerAndLevel) {
  for (const Words& compiler : {target_gcc(), target_clang()}) {
    for (const std::string level : {"-O0", "-O2"}) {
      const std::string plugin = build_plugin(compiler + Words{level});
      for (const Words& position : {Words{"-fPIE", "-pie"}, Words{"-fno-pie", "-no-pie"}}) {
        SCOPED_TRACE(compiler[0] + " " + level + " " + position[1]);
        const std::string built =
            build(compiler + position + Words{level}, {"ordinary.c", "frame_kinds.c"});
        passes({built, "linked"});
        passes({built, "plugin", plugin});
      }
    }
  }
}

TEST_F(Programs, SuspendedFibersAreWalkedFromTheirRegisters) {
  const std::string built = build(optimized, {"suspended.c", "frame_kinds.c", "system_calls.c"});
  for (const char* name : {"from_context", "from_registers_in_handler", "registered"})
    passes({built, name});
}

TEST_F(Programs, OtherLinkersLayOutSegmentsDifferently) {
  for (const std::string linker : {"-fuse-ld=lld", "-fuse-ld=mold"}) {
    SCOPED_TRACE(linker);
    const Words compiler = target_clang() + Words{"-O2", linker};
    passes({build(compiler, {"ordinary.c", "frame_kinds.c"}), "plugin", build_plugin(compiler)});
  }
}

TEST_F(Programs, TablesThatAreNotIndexedOrNotLoadedComeFromTheFile) {
  const Words no_eh_frame{"-fno-asynchronous-unwind-tables", "-fno-unwind-tables"};
  for (const Words& flags :
       {Words{"-Wl,--no-eh-frame-hdr"}, no_eh_frame, no_eh_frame + Words{"-gz=zlib"}}) {
    SCOPED_TRACE(flags.back());
    passes({build(optimized + flags, {"ordinary.c", "frame_kinds.c"}), "without_libgcc"});
  }
}

TEST_F(Programs, APluginThatTakesAnothersPlaceIsWalkedByItsOwnRules) {
  const std::string built = build(optimized, {"ordinary.c", "frame_kinds.c"});
  for (const std::string identity : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    SCOPED_TRACE(identity);
    const std::string first = build_plugin(optimized + Words{identity, "-DPADDING=200"});
    const std::string second = build_plugin(optimized + Words{identity, "-DPADDING=360"});
    passes({built, "plugins_in_turn", first, second, first, second});
  }
  const Words from_file =
      optimized +
      Words{"-Wl,--build-id=none", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"};
  passes({built, "plugin_rebuilt", build_plugin(from_file),
          build_plugin(from_file + Words{"-DPADDING=360"})});
}

TEST_F(Programs, APluginIsNamedWhileItIsBeingClosed) {
  const Workspace older;
  copy_libraries_without_dl_find_object(older);
  const std::string first = build_plugin(optimized);
  const std::string second = build_plugin(optimized + Words{"-DPADDING=360"});
  for (const std::string& libraries : {staged_path("lib"), older.root().string()}) {
    SCOPED_TRACE(libraries);
    const std::string built =
        build(optimized + Words{"-Wl,-rpath," + libraries}, {"ordinary.c", "frame_kinds.c"});
    passes({built, "named_while_closing", first});
    // qemu-user cannot have the kernel copy memory.
    if (!is_emulated()) passes({built, "named_while_another_thread_closes", first, second});
  }
}

TEST_F(Programs, LocksForksDescriptorsAndFibersDoNotMatter) {
  const std::string built = build(optimized, {"contexts.c"});
  for (const char* name : {"loader_lock_held_here", "loader_lock_held_elsewhere", "after_fork",
                           "descriptors_reused", "fibers", "guard_page_in_stack"}) {
    passes({built, name});
  }
}

TEST_F(Programs, OddCodeAndDamagedStacksGiveFramesAndAReason) {
  const std::string built = build(optimized, {"odd_frames.c", "odd_code.S", "misdescribed.S"});
  for (const char* name : {"bad_pointers", "one_address_two_rules", "no_unwind_information",
                           "other_register", "wrong_debug_frame", "overwritten_words"}) {
    passes({built, name});
  }
}

// On x86-64, single_step_test goes this way.
#ifdef __aarch64__
TEST_F(Programs, EveryInstructionOfALazilyBoundCallHasItsCallers) {
  for (const Words& compiler :
       {optimized, target_clang() + Words{"-O2"}, target_clang() + Words{"-O2", "-fuse-ld=lld"},
        target_clang() + Words{"-O2", "-fuse-ld=mold"}}) {
    SCOPED_TRACE(compiler.back());
    const std::string built = build(compiler + Words{"-Wl,-z,lazy"}, {"lazy_binding.c"});
    EXPECT_GT(std::stoi("0" + passes({built, "stops"})), 30);
  }
}
#endif

class Resources : public Programs {
 protected:
  // Binding a symbol lazily would count the loader's stack as ours.
  const std::string built =
      build(optimized + Words{"-Wl,-z,now"}, {"resources.c", "frame_kinds.c", "odd_code.S"});
};

TEST_F(Resources, TheFirstCallNamesLinesFromInsideABrokenMalloc) {
  const std::string trace = passes({built, "inside_malloc"});
  EXPECT_THAT(trace, ContainsRegex("refuse_if_broken[.a-z]* at [^ ]*resources.c:[0-9]+"));
  EXPECT_THAT(trace, ContainsRegex("inside_malloc at [^ ]*resources.c:[0-9]+"));
}

TEST_F(Resources, StackUseIsWithinTheDocumentedBudget) {
  const std::string plugin = build_plugin(optimized);
  size_t capture = 0;
  size_t print = 0;
  size_t short_print = 0;
  std::istringstream(passes({built, "stack_use", plugin})) >> capture >> print >> short_print;
  const size_t budget = arch::host.has_link_register() ? 4608 : 4096;
  EXPECT_THAT(capture, ::testing::AllOf(::testing::Gt(256U), ::testing::Le(budget)));
  EXPECT_THAT(print, ::testing::AllOf(::testing::Gt(256U), ::testing::Le(6144U)));
  EXPECT_THAT(short_print, ::testing::AllOf(::testing::Gt(256U), ::testing::Le(6144U)));
  passes({built, "smallest_alternate_stack", plugin});
}

TEST_F(Resources, AnyMappingMayFail) {
  for (const char* kind : {"once", "lasting"}) {
    EXPECT_GT(std::stoi("0" + passes({built, "failing_mappings", kind})), 5);
  }
}

TEST_F(Programs, AStormOfSignalsBreaksNothing) {
  const char* seconds = std::getenv("UNSPOOL_STORM_SECONDS");
  const std::string kinds = build(optimized + Words{"-c"}, {"frame_kinds.c"}, {});
  const std::string storm =
      build(target_gxx() + Words{"-std=c++20", "-O2", "-g", kinds}, {"storm.cpp"});
  const Outcome outcome =
      run(on_target({storm, seconds != nullptr ? seconds : "4", build_plugin(optimized),
                     build_plugin(optimized + Words{"-DPADDING=360"})}),
          {.timeout = std::chrono::seconds(120 + (seconds != nullptr ? std::stoi(seconds) : 0))});
  EXPECT_EQ(outcome.status, 0) << outcome;
  std::cout << outcome.out;
}

}  // namespace
}  // namespace unspool::testing
