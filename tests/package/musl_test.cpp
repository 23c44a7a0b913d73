// Programs that use musl: with the same archives, and under the command.

#include "package/programs.hpp"
#include "unwind/route_programs.hpp"

namespace unspool::testing {
namespace {

class Musl : public ::testing::TestWithParam<Words> {
 protected:
  std::string build(const Words& sources, const std::string& library = "") const {
    const std::string built =
        workspace_.build("program",
                         Words{"musl-gcc", "-g", "-I" + source_path("include"),
                               "-I" + source_path("include/unspool/compat")} +
                             GetParam() + sources,
                         Words(library.empty() ? 0 : 1, staged_path(library)));
    EXPECT_THAT(output_of({"readelf", "-d", built}), Not(::testing::HasSubstr("libc.so.6")));
    return built;
  }

 private:
  Workspace workspace_;
};

INSTANTIATE_TEST_SUITE_P(, Musl, ::testing::Values(Words{"-static"}, Words{}),
                         [](const auto& tested) {
                           return tested.index == 0 ? "static" : "dynamic";
                         });

TEST_P(Musl, ExecinfoNamesFramesAcrossSignalsAndOnThreads) {
  for (const std::string level : {"-O0", "-O2"}) {
    SCOPED_TRACE(level);
    expect_backtraces(
        run({build({level, consumer_source("backtraces.c")}, "lib/unspool/libexecinfo.a")}));
  }
}

TEST_P(Musl, WalksGoThroughItsOwnCode) {
  const std::string built =
      build({"-O2", "-fno-builtin", source_path("tests/package/programs/through_libc.c")},
            "lib/libunspool.a");
  for (const char* name : {"callbacks", "failed_assertion", "sampled"}) {
    const Outcome outcome = run({built, name});
    EXPECT_EQ(outcome.status, 0) << name << ": " << outcome;
  }
}

TEST_P(Musl, AWarmWalkThroughItsOwnCodeMakesNoSystemCall) {
  const Words sources = route_sources() + Words{source_path("tests/package/programs/warm_qsort.c"),
                                                staged_path("lib/libunspool.a")};
  const Outcome outcome =
      run({build(Words{"-O2", "-DWITHOUT_LIBUNWIND"} + sources, "lib/unspool/libexecinfo.a")});
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_P(Musl, AProgramThatBlocksAllSignalsCanWaitForSigabrtAndHasItsAbortReported) {
  expect_abort_awaited_and_reported(
      build({source_path("tests/package/programs/waits_for_abort.c")}, "lib/libunspool.a"));
}

TEST_P(Musl, ACrashIsReported) {
  expect_crash_report(run({build({consumer_source("crashes.c")}, "lib/libunspool.a")}));
}

TEST_P(Musl, AForkedChildKeepsItsThreadsAnnotations) {
  const std::string source = source_path("tests/package/programs/annotated_child.c");
  EXPECT_THAT(run({build({"-O2", source}, "lib/libunspool.a")}).err,
              ::testing::HasSubstr("(crashed)\n  request: inherited\n"));
}

TEST_P(Musl, RunExplainsACrash) {
  expect_crash_report(
      run({staged_path("bin/unspool"), "run", build({"-DPLAIN", consumer_source("crashes.c")})}));
}

}  // namespace
}  // namespace unspool::testing
