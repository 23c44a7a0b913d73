#include <set>

#include "arm_kernel/guest.hpp"
#include "compat/libunwind/build.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

Words unwind_program(const std::string& name, const Words& flags) {
  return compile_for_guest("compat/libunwind/programs/" + name + ".c") +
         Words{"-std=gnu2x", "-D_GNU_SOURCE", "-fomit-frame-pointer",
               "-fno-optimize-sibling-calls"} +
         flags;
}

Words with(const std::string& package) { return unwind_flags(Headers::ours, package); }

Words elf_program(const std::string& name) {
  return compile_for_guest("compat/libelf/programs/" + name + ".c") +
         Words{"-I" + source_path("include/unspool/compat"), staged_path("lib/libunspool-elf.so")};
}

const GuestProgram programs[] = {
    {"walk", [] { return unwind_program("walk", with("libunwind-generic")); }},
    {"resume", [] { return unwind_program("resume", with("libunwind-generic") + Words{"-lm"}); }},
    {"ptrace", [] { return unwind_program("ptrace", with("libunwind-ptrace")); }},
    {"coredump", [] { return unwind_program("coredump", with("libunwind-coredump")); }},
    {"small.so",
     [] { return unwind_program("plugin", {"-shared", "-DNAME=small", "-DSIZE=200"}); }},
    {"large.so",
     [] { return unwind_program("plugin", {"-shared", "-DNAME=large", "-DSIZE=400"}); }},
    {"probe", [] { return unwind_program("probe", {}); }},
    {"probe_debug_frame",
     [] {
       return unwind_program("probe", {"-fno-asynchronous-unwind-tables", "-fno-unwind-tables",
                                       "-Wl,-z,separate-code"});
     }},
    {"remote_walk",
     [] {
       return compile_for_guest("arm_kernel/programs/remote_walk.c") + with("libunwind-ptrace") +
              with("libunwind-coredump");
     }},
    {"vectors",
     [] {
       return compile_for_guest("unwind/programs/vectors.c") +
              Words{"-march=armv8.2-a+sve", "-fomit-frame-pointer"} + unspool_flags() +
              with("libunwind");
     }},
    {"dump", [] { return elf_program("dump"); }},
    {"resave", [] { return elf_program("resave"); }}};

TEST_F(ArmKernel, TheProgramsThatCheckThemselvesPass) {
  const char* const dump_and_read =
      "cp /opt/tests/coredump .; (./coredump; mv coredump moved) 2> /dev/null; ./moved core moved";
  for (const char* line : {"walk", "/opt/tests/resume", "/opt/tests/vectors",
                           "ptrace /opt/tests/small.so /opt/tests/large.so", dump_and_read}) {
    const Outcome outcome = in_guest(line);
    EXPECT_EQ(outcome.out + outcome.err, "ok\n") << line << ": " << outcome;
  }
}

TEST_F(ArmKernel, LibunwindCrossesVectorFramesOfAnotherProcess) {
  for (const Outcome& outcome : {beside("vector_threads", "remote_walk ptrace $pid"),
                                 in_guest("vector_threads crash; remote_walk core core")}) {
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, ContainsRegex("inner_vectors outer_vectors main .*_start $"));
  }
}

TEST_F(ArmKernel, PerfUnwindsByEitherKindOfTable) {
  for (const std::string program : {"probe", "probe_debug_frame"}) {
    // By default it asks for VG too, which the kernel refuses for a timer's samples.
    const Outcome outcome = in_guest(
        "perf record -q -N -B --no-bpf-event -e cpu-clock:u -F 50 --call-graph dwarf,4096 "
        "--user-regs=x29,lr,sp,pc " +
        program + " c && LD_BIND_NOW=1 perf script --no-inline -F ip,sym");
    EXPECT_THAT(outcome.out, ContainsRegex(" innermost\n[^\n]* middle\n[^\n]* main\n")) << outcome;
  }
  EXPECT_THAT(in_guest("LD_TRACE_LOADED_OBJECTS=1 perf").out,
              HasSubstr("/opt/lib/unspool/libunwind-aarch64.so.8"));
}

TEST_F(ArmKernel, LibelfReadsWhatDebiansDoesAndSavesItUnchanged) {
  const std::string files = " /bin/busybox /opt/lib/libunspool-elf.so /opt/tests/probe";
  const Outcome outcome =
      in_guest("dump read" + files + " > ours && ln -s /lib/aarch64-linux-gnu/libelf.so.1 " +
               "libunspool-elf.so.1 && LD_LIBRARY_PATH=. dump read" + files +
               " > theirs && cmp ours theirs && grep -c . ours && resave" + files);
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_GT(std::stoi(outcome.out), 500);
}

/// libunwind's names among the symbols that `nm` lists for the files in a folder.
std::set<std::string> unwind_symbols(const std::string& folder, const std::string& which) {
  std::set<std::string> names;
  for (const std::string& name :
       lines_of(run({"find", folder, "-type", "f", "(", "-executable", "-o", "-name", "*.so*", ")",
                     "-exec", "nm", "-Dj", which, "{}", "+"})
                    .out)) {
    if (Value(name, ContainsRegex("^(_U(L?aarch64|PT|CD)?_|unw_)"))) names.insert(name);
  }
  return names;
}

TEST(ArmClients, ImportNothingThatWeLack) {
  const std::set<std::string> imports = unwind_symbols(guest_source("clients"), "--undefined-only");
  EXPECT_THAT(imports, IsSupersetOf({"_Uaarch64_dwarf_search_unwind_table", "unw_backtrace"}));
  EXPECT_THAT(imports, IsSubsetOf(unwind_symbols(drop_in_folder(), "--defined-only")));
}

}  // namespace
}  // namespace unspool::testing
