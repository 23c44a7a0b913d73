#include <gmock/gmock.h>

#include "compat/libbacktrace/flags.hpp"
#include "support/process.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class Clients : public Test {
 protected:
  void compile(const Words& flags) const {
    workspace.build("client.o",
                    Words{"g++", "-g", "-c", backtrace_program("stacktraces.cpp")} + flags);
  }

  std::string link(const Words& libraries) const {
    return workspace.build("client", {"g++", "client.o"}, libraries);
  }

  /// Expects that the program has our library, and no part of the original.
  static void expect_ours_in(const std::string& program) {
    const std::string symbols = output_of({"nm", program});
    EXPECT_THAT(symbols, ContainsRegex("U (__glibcxx_)?backtrace_pcinfo|_ZN7unspool"));
    EXPECT_THAT(symbols, Not(HasSubstr("backtrace_dwarf_add")));
  }

  Workspace workspace;
};

TEST_F(Clients, BoostStacktracePrintsWhatItDoesOnGccs) {
  compile(Words{"-DBOOST_STACKTRACE_USE_BACKTRACE"} + our_header);
  const std::string theirs = output_of({link(gccs_archive)});
  EXPECT_THAT(theirs, MatchesRegex("shop::checkout\\(int\\):[0-9]+\nmain:[0-9]+\n"));
  for (const Words& library : {our_library, our_archive}) {
    const std::string program = link(library);
    EXPECT_EQ(output_of({program}), theirs);
    expect_ours_in(program);
  }
}

TEST_F(Clients, BoostsCompiledLibraryTakesOursWhenPreloaded) {
  compile({"-DBOOST_STACKTRACE_USE_BACKTRACE", "-DBOOST_STACKTRACE_DYN_LINK"});
  const std::string program = link({"-lboost_stacktrace_backtrace"});
  const std::string library = staged_path("lib/unspool/libbacktrace.so.0");
  const Outcome ours =
      run({program}, {.environment = {"LD_PRELOAD=" + library, "LD_DEBUG=bindings"}});
  EXPECT_THAT(ours.out, AllOf(StartsWith("shop::checkout(int):"), output_of({program})));
  EXPECT_THAT(ours.err, HasSubstr(library + " [0]: normal symbol `backtrace_pcinfo'"));
}

TEST_F(Clients, StdStacktraceIsServedAtLinkTime) {
  // Debian's gcc 12 has the header, but was built without the library and so hides it.
  compile({"-std=c++23", "-D_GLIBCXX_HAVE_STACKTRACE=1"});
  const bool has_rest = output_of({"g++", "-print-file-name=libstdc++exp.a"}).starts_with('/');
  for (const Words& library : {Words{"-Wl,--no-as-needed"} + our_library,
                               Words{"-Wl,--undefined=__glibcxx_backtrace_simple"} + our_archive}) {
    const std::string program = link(library + Words(has_rest ? 1 : 0, "-lstdc++exp"));
    // gcc 12 gives no description for a name that is not mangled.
    EXPECT_THAT(output_of({program}),
                MatchesRegex("shop::checkout\\(int\\):[0-9]+\n(main)?:[0-9]+\n"));
    expect_ours_in(program);
  }
}

}  // namespace
}  // namespace unspool::testing
