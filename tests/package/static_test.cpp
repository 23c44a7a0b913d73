// Fully static programs, with glibc.

#include "package/programs.hpp"
#include "unwind/route_programs.hpp"

namespace unspool::testing {
namespace {

class Static : public ::testing::TestWithParam<Words> {
 protected:
  std::string build(const Words& command, const Words& libraries) const {
    return workspace_.build(
        "program", command + GetParam() + Words{"-g", "-pthread", "-I" + source_path("include")},
        Words{"-L" + staged_path("lib"), "-L" + staged_path("lib/unspool")} + libraries);
  }

 private:
  Workspace workspace_;
};

INSTANTIATE_TEST_SUITE_P(, Static, ::testing::Values(Words{"-static"}, Words{"-static-pie"}),
                         [](const auto& tested) { return tested.index == 0 ? "fixed" : "pie"; });

TEST_P(Static, TracesEqualLibgccs) {
  const std::string programs = source_path("tests/unwind/programs/");
  const std::string built = build(
      target_gcc() + Words{"-O2", "-DSTATIC", programs + "ordinary.c", programs + "frame_kinds.c"},
      {"-lunspool"});
  const Outcome outcome = run(on_target({built, "linked"}));
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_P(Static, AWarmWalkThroughLibcMakesNoSystemCall) {
  const std::string built = build(
      target_gcc() + route_sources() +
          Words{"-O2", "-DWITHOUT_LIBUNWIND", source_path("tests/package/programs/warm_qsort.c")},
      {"-lunspool", "-lexecinfo"});
  const Outcome outcome = run(on_target({built}));
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_P(Static, ACrashIsReported) {
  expect_crash_report(
      run(on_target({build(target_gcc() + Words{consumer_source("crashes.c")}, {"-lunspool"})})));
}

TEST_P(Static, SignalsAreUnblockedAsInADynamicProgram) {
  const Words command =
      target_gcc() + Words{"-pthread", source_path("tests/package/programs/waits_for_abort.c")};
  const std::string built = build(command, {"-lunspool"});
  expect_abort_awaited_and_reported(built);
  const Workspace other;
  EXPECT_EQ(output_of(on_target({built})),
            output_of(on_target({other.build("dynamic", command, unspool_flags())})));
}

TEST_P(Static, AThrowIsTraced) {
  expect_throw_site(
      run(on_target({build(target_gxx() + Words{"-std=c++20", consumer_source("throws.cpp")},
                           {"-Wl,--wrap=__cxa_throw", "-lunspool-exceptions", "-lunspool"})})));
}

TEST_P(Static, ExecinfoTakesThePlaceOfGlibcs) {
  expect_backtraces(run(
      on_target({build(target_gcc() + Words{consumer_source("backtraces.c")}, {"-lexecinfo"})})));
}

TEST_P(Static, TheProgramMayHaveCodecsOfItsOwn) {
  for (const std::string format : {"zlib", "zstd"}) {
    const std::string built =
        build(target_gcc() + Words{"-Wl,--compress-debug-sections=" + format,
                                   source_path("tests/package/programs/own_codecs.c")},
              {"-Wl,--whole-archive", "-lunspool", "-lexecinfo", "-Wl,--no-whole-archive"});
    EXPECT_THAT(output_of(on_target({built})),
                ::testing::ContainsRegex("main at [^ ]*own_codecs.c:[0-9]+"));
  }
}

}  // namespace
}  // namespace unspool::testing
