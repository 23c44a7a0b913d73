// Values, faults and waits, in a crash's report, in `unspool pid` and in `unspool core`.

#include "arm_kernel/guest.hpp"
#include "resolve/known_values.hpp"
#include "resolve/service_hangs.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

const GuestProgram by_gcc("values_gcc",
                          [] { return compile_for_guest("resolve/programs/values.cpp"); });
const GuestProgram by_clang("values_clang", [] {
  return target_clang() + Words{"--driver-mode=g++", "-std=c++17", "-O2", "-g",
                                source_path("tests/resolve/programs/values.cpp")};
});
const GuestProgram service("service", [] {
  return compile_for_guest("resolve/programs/service.cpp") +
         Words{"-std=c++20", "-Wl,--no-as-needed", "-lunspool-exceptions"} + unspool_flags() +
         Words{"-Wl,-rpath,/opt/lib"};
});

/// What the program has printed, and then its own report, that report saved, and that of its core.
Words output_and_reports_of(const std::string& command) {
  const Outcome outcome =
      in_guest("unspool run --report-dir . --save-stacks -- " + command +
               "; echo ====; unspool symbolize *.json; echo ====; unspool core core");
  const size_t first = outcome.out.find("====\n") + 5;
  const size_t second = outcome.out.find("====\n", first) + 5;
  return {outcome.out.substr(0, first), outcome.err, outcome.out.substr(first, second - first),
          outcome.out.substr(second)};
}

Words reports_of(const std::string& command) {
  const Words all = output_and_reports_of(command);
  return {all.begin() + 1, all.end()};
}

TEST_F(ArmKernel, ValuesAreRightOrMarkedAsLost) {
  for (const std::string program : {"values_gcc", "values_clang"}) {
    const Words live{beside("env WAIT=1 " + program, "unspool pid $pid").out};
    for (const std::string& report : reports_of(program) + live) {
      EXPECT_THAT(
          lost_arguments_in(report),
          Each(Not(AnyOf("entry", "real", "negative", "level", "constant", "ninth", "wide"))))
          << report;
    }
    for (const std::string& report : reports_of(program))
      EXPECT_THAT(values_under(report, "stop_here"), HasSubstr(" rate=0.1,"));
  }
}

TEST_F(ArmKernel, CrashesAreExplained) {
  for (const std::string& report : reports_of("service freed"))
    EXPECT_THAT(report, ContainsRegex("non-canonical address 0x7878787878787878 in x[0-9]+\\)\n"));
  for (const std::string& report : reports_of("service future"))
    EXPECT_THAT(report, ContainsRegex("first thrown at\n  #0 [^\n]* in shop::parse_price"));
}

TEST_F(ArmKernel, HangsAreExplained) {
  for (const Hang& hang : hangs) {
    if (!Value(hang.name,
               AnyOf("two", "slow", "read", "join", "rwlock", "kinds", "timed", "imitation")))
      continue;
    SCOPED_TRACE(hang.name);
    const Words crash = output_and_reports_of("service " + hang.name);
    // A signal takes a timed wait's address, and an emulator may be too slow to look it up before.
    expect_hang(hang, crash[0], crash[1], hang.name != "timed");
    expect_hang(hang, crash[0], crash[3], false);
    const Outcome live =
        beside("env WAIT=1 service " + hang.name,
               "unspool pid $pid > first; sleep 0.2; unspool pid $pid; cat said >&2");
    expect_hang(hang, live.err, live.out, true);
  }
}

}  // namespace
}  // namespace unspool::testing
