// A warm walk makes no system call, whatever the stack and whatever the code.

#include <cstdlib>

#include "support/tools.hpp"
#include "unwind/route_programs.hpp"

namespace unspool::testing {
namespace {

class WarmWalks : public RoutePrograms {
 protected:
  std::string build_code_program(const Words& flags = {}) {
    return build({"warm_code.c", "generated_link.c"}, flags);
  }

  void check_plugins() {
    const std::string built = build_code_program();
    for (const Words& identity : {build_id, no_build_id}) {
      SCOPED_TRACE(identity[0]);
      const std::string plugin = build_plugin(identity);
      passes({built, "plugin", plugin});
      Words copies;
      while (copies.size() < 48) {
        copies.push_back(plugin + "." + std::to_string(copies.size()));
        std::filesystem::copy_file(plugin, copies.back());
      }
      passes(Words{built, "many_plugins"} + copies);
    }
  }
};

TEST_F(WarmWalks, OnAFiber) {
  for (const std::string frames : {"-fomit-frame-pointer", "-fno-omit-frame-pointer"}) {
    SCOPED_TRACE(frames);
    const std::string built = build({"warm_stacks.c"}, {frames});
    for (const char* name : {"small_frames", "frames_that_skip_pages", "realigned_frames",
                             "changing_depths", "every_alignment"}) {
      passes({built, name});
    }
  }
}

TEST_F(WarmWalks, ThroughHugeFramesOnAFiber) {
  for (const Words& compiler : {target_gcc(), target_clang()}) {
    use_compiler(compiler);
    for (const Words& flags : {Words{"-fomit-frame-pointer"}, Words{"-fno-omit-frame-pointer"},
                               Words{"-fno-omit-frame-pointer", "-fstack-clash-protection",
                                     "-fstack-protector-strong"}}) {
      SCOPED_TRACE(::testing::PrintToString(compiler + flags));
      passes({build({"warm_stacks.c"}, flags), "huge_frames"});
    }
  }
}

TEST_F(WarmWalks, OnManyFibersInTurn) {
  passes({build({"warm_stacks.c"}), "many_fibers", is_emulated() ? "512" : "10000"});
}

TEST_F(WarmWalks, OnAFiberThatMovesBetweenThreads) {
  passes({build({"warm_stacks.c"}), "moving_fiber"});
}

TEST_F(WarmWalks, OnBoostFibers) {
  if (is_emulated()) GTEST_SKIP() << "the cross compiler has no Boost.Context";
  const std::string library = "libboost_context.so";
  REQUIRE(output_of(target_gcc() + Words{"-print-file-name=" + library}) != library + "\n",
          "Boost.Context is not installed");
  passes({build({"warm_boost_fibers.cpp"}, {"-lboost_context", "-lstdc++"})});
}

TEST_F(WarmWalks, OnAnAlternateStack) {
  const std::string built = build({"warm_stacks.c"});
  for (const char* name : {"handler_above_thread", "handler_above_fiber", "handlers_context",
                           "handlers_context_by_libunwind", "handler_at_every_alignment"}) {
    passes({built, name});
  }
}

TEST_F(WarmWalks, ThroughPlugins) { check_plugins(); }

TEST_F(WarmWalks, ThroughPluginsWithoutDlFindObject) {
  hide_dl_find_object();
  check_plugins();
}

TEST_F(WarmWalks, ThroughRegisteredCode) { passes({build_code_program(), "registered_code"}); }

TEST_F(WarmWalks, ThroughRegisteredCodeWithoutDlFindObject) {
  hide_dl_find_object();
  passes({build_code_program(), "registered_code"});
}

TEST_F(WarmWalks, ThroughCodeWithoutTables) {
  const std::string linked = build_plugin(no_tables);
  const std::string built = build_code_program({"-Wl,--no-as-needed", linked});
  for (const std::string& library :
       {linked, build_plugin(no_tables + build_id), build_plugin(no_tables + no_build_id)}) {
    passes({built, "without_tables", library});
  }
}

TEST_F(WarmWalks, IntoGeneratedCodeWithoutAFramePointer) {
  passes({build({"dead_ends.c", "generated_link.c"}), "changing_data"});
}

#ifdef __x86_64__
TEST_F(WarmWalks, FindACallerWhereEarlierOnesFoundNone) {
  passes({build({"dead_ends.c", "generated_link.c"}), "caller_appears", build_plugin(no_tables)});
}
#endif

}  // namespace
}  // namespace unspool::testing
