// Against Debian's libunwind, other processes and real clients.

#include <map>
#include <set>

#include "build.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string architecture = UNSPOOL_ARCH;

/// "NAME" for a function, and "NAME SIZE" for a variable, of which a program may hold a copy.
std::set<std::string> exports_of(const std::string& library) {
  std::set<std::string> names;
  for (const std::string& line : lines_of(output_of({"nm", "-DP", "--defined-only", library}))) {
    std::string name, kind, address, size;
    std::istringstream(line) >> name >> kind >> address >> size;
    names.insert(kind == "T" || kind == "W" ? name : name + " " + size);
  }
  return names;
}

TEST(Abi, WeExportWhatDebianDoes) {
  // What we leave out takes private structures, or belongs to the C++ run time.
  const auto is_private = ContainsRegex(
      "_Unwind_|^_Read.LEB|_get_elf_image|_get_exe_image_path|_dwarf_find_unwind|_UPT_reg_offset|"
      "_UCD_get_(map|thread)info|_accessors 58");
  const auto is_addition = ContainsRegex(
      "_get_elf_filename|_by_ip$|_in_range$|_is_plt_entry|_set_iterate_phdr_function|"
      "^unw_backtrace2$|_ptrauth_insn_mask|^__(de)?register_frame$|_accessors 40|backing_file|"
      "aarch64_setcontext|_dwarf_find_debug_frame");
  for (const std::string& name : Words{"libunwind.so.8", "libunwind-" + architecture + ".so.8",
                                       "libunwind-ptrace.so.0", "libunwind-coredump.so.0"}) {
    const std::string path = drop_in_folder() + "/" + name;
    const auto ours = exports_of(path);
    const auto theirs = exports_of(lines_of(output_of({"gcc", "-print-file-name=" + name})).at(0));
    ASSERT_GT(theirs.size(), 10);
    for (const std::string& symbol : theirs) {
      if (ours.contains(symbol)) continue;
      EXPECT_THAT(symbol, is_private) << "is missing from " << name;
    }
    for (const std::string& symbol : ours) {
      EXPECT_THAT(symbol, Not(HasSubstr("_Unwind_")));
      if (theirs.contains(symbol)) continue;
      EXPECT_THAT(symbol, is_addition) << "is only in our " << name;
    }
    EXPECT_THAT(output_of({"readelf", "-d", path}), HasSubstr("soname: [" + name + "]"));
  }
  EXPECT_THAT(output_of({"readelf", "-d", drop_in_folder() + "/libunwind.so.8"}),
              HasSubstr("[libgcc_s.so.1]"));
}

TEST(Abi, LayoutsAndConstantsAreDebians) {
  const Workspace workspace;
  const auto layout = [&](Headers headers) {
    return output_of({build_program(workspace, "layout", unwind_flags(headers))});
  };
  EXPECT_EQ(layout(Headers::ours), layout(Headers::debian));
}

/// Runs a command on our libraries, and checks that it does use them and that the loader is silent.
Outcome run_on_ours(const Workspace& workspace, const Words& command, const std::string& symbol,
                    const Words& environment = {}) {
  const std::string log = workspace.path("bindings");
  Outcome outcome = run(
      command, {.environment = environment + Words{"LD_LIBRARY_PATH=" + drop_in_folder(),
                                                   "LD_DEBUG=bindings", "LD_DEBUG_OUTPUT=" + log}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, Not(HasSubstr("different size")));
  EXPECT_THAT(output_of({"sh", "-c", "grep -h \"symbol .$1'\" \"$0\".*", log, symbol}),
              HasSubstr(" to " + drop_in_folder() + "/libunwind"));
  return outcome;
}

TEST(Abi, ABinaryBuiltForDebiansSeesTheSameFrames) {
  const Workspace workspace;
  const std::string program = build_program(workspace, "frames", {"-DUNW_LOCAL_ONLY", "-lunwind"});
  const std::string expected = output_of({program});
  EXPECT_GT(lines_of(expected).size(), 5);
  EXPECT_EQ(run_on_ours(workspace, {program}, "_UL" + architecture + "_step").out, expected);
}

TEST(Abi, AProgramWithAnRpathNeedsThemPreloaded) {
  const Workspace workspace;
  const std::filesystem::path theirs =
      lines_of(output_of({"gcc", "-print-file-name=libunwind.so.8"})).at(0);
  const std::string program =
      build_program(workspace, "frames",
                    {"-lunwind-generic", "-lunwind",
                     "-Wl,--disable-new-dtags,-rpath," + theirs.parent_path().string()});
  const std::string bound = "to " + drop_in_folder() + "/libunwind";
  EXPECT_THAT(
      run({program}, {.environment = {"LD_LIBRARY_PATH=" + drop_in_folder(), "LD_DEBUG=bindings"}})
          .err,
      Not(HasSubstr(bound)));
  const Outcome outcome =
      run({"sh", "-c", R"(LD_DEBUG=bindings LD_PRELOAD=$(echo "$1"/libunwind*.so.?) "$0")", program,
           drop_in_folder()});
  EXPECT_EQ(outcome.out, output_of({program}));
  EXPECT_THAT(outcome.err, HasSubstr(bound));
  EXPECT_THAT(outcome.err, Not(HasSubstr("to " + theirs.parent_path().string() + "/libunwind")));
}

TEST(Ptrace, WalksAndResumesAChild) {
  const Workspace workspace;
  const auto plugin = [&](const std::string& name, const std::string& size) {
    return build_program(workspace, "plugin", {"-shared", "-DNAME=" + name, "-DSIZE=" + size},
                         name + ".so");
  };
  const Words plugins{plugin("small", "200"), plugin("large", "400")};
  for (const Headers headers : {Headers::ours, Headers::debian}) {
    expect_ok(Words{build_program(workspace, "ptrace", unwind_flags(headers, "libunwind-ptrace"))} +
              plugins);
  }
}

TEST(Coredump, WalksEachThread) {
  for (const Headers headers : {Headers::ours, Headers::debian}) {
    const Workspace workspace;
    const std::string program =
        build_program(workspace, "coredump",
                      unwind_flags(headers, "libunwind-coredump") + Words{"-Wl,-z,separate-code"});
    const std::string core = workspace.path("core");
    output_of(
        {"gdb", "-nx", "-batch", "-readnever", "-ex", "run", "-ex", "gcore " + core, program});
    const std::string moved = workspace.path("moved");
    std::filesystem::rename(program, moved);
    expect_ok({moved, core, moved});
  }
}

TEST(RegisteredCode, IsCrossedByTheCrashHandler) {
  const Workspace workspace;
  const std::string program = build_program(workspace, "jit_crash", unwind_flags(Headers::ours));
  const Outcome outcome =
      run({program}, {.environment = {"LD_PRELOAD=" + drop_in_folder() + "/libunspool-crash.so"},
                      .directory = workspace.root()});
  EXPECT_THAT(outcome.err, ContainsRegex("crash.*enter_generated_code.*main"));
}

class Client : public ::testing::Test {
 protected:
  const Workspace workspace_;
  const std::string probe_ = build_program(workspace_, "probe", {"-g"});
  const std::string data_ = workspace_.path("data");
};

TEST_F(Client, Strace) {
  // Through a shell, so that the probe replaces another program in a second process.
  const Outcome outcome = run_on_ours(
      workspace_,
      {"strace", "-f", "-k", "-e", "trace=getppid", "sh", "-c", "\"$0\" s; true", probe_},
      "_UPT_create");
  EXPECT_THAT(outcome.err, ContainsRegex("\\(innermost\\+[^\n]*\n[^\n]*\\(middle\\+[^\n]*\n[^\n]*"
                                         "\\(main\\+.*\\(_start\\+"));
}

TEST_F(Client, Perf) {
  const Words home{"HOME=" + workspace_.root().string()};
  output_of({"perf", "record", "-q", "-N", "-B", "-e", "cpu-clock:u", "-F", "200", "--call-graph",
             "dwarf,4096", "-o", data_, probe_, "c"},
            {.environment = home});
  const Words script{"perf", "script", "-i", data_, "--no-inline", "-F", "ip,sym"};
  const std::string ours =
      run_on_ours(workspace_, script, "_U" + architecture + "_dwarf_search_unwind_table", home).out;
  const auto count = [](const std::string& text, const std::string& name) {
    return std::ranges::count_if(lines_of(text),
                                 [&](const auto& line) { return line.ends_with(name); });
  };
  EXPECT_THAT(ours, ContainsRegex(" innermost\n[^\n]* middle\n[^\n]* main\n"));
  EXPECT_GE(count(ours, " main"), count(output_of(script, {.environment = home}), " main"));
}

TEST_F(Client, Tarantool) {
  REQUIRE_TOOL("tarantool");
  const Words command{"env", "-C", workspace_.root(), "tarantool",
                      source_path("tests/compat/libunwind/programs/fibers.lua")};
  const auto by_fiber = [](const std::string& output) {
    std::map<std::string, std::string> frames;
    for (const std::string& line : lines_of(output))
      frames[line.substr(0, line.find(" 0x"))] = line;
    return frames;
  };
  auto theirs = by_fiber(output_of(command));
  auto ours = by_fiber(run_on_ours(workspace_, command, "_U" + architecture + "_step").out);
  // The word that passes for a return address is a function's, a variable's, or null.
  for (const char* name : {"fibers.lua", "sleeps", "waits", "main", "gc", "vinyl.scheduler"}) {
    EXPECT_THAT(theirs[name], ContainsRegex("(0x.*){4}"));
    EXPECT_EQ(ours[name], theirs[name]);
  }
}

TEST_F(Client, Heaptrack) {
  const std::string folder = "/usr/lib/heaptrack";
  run_on_ours(
      workspace_, {probe_, "m"}, "unw_backtrace",
      {"LD_PRELOAD=" + folder + "/libheaptrack_preload.so", "DUMP_HEAPTRACK_OUTPUT=" + data_});
  write_file(data_,
             output_of({folder + "/libexec/heaptrack_interpret"}, {.input = read_file(data_)}));
  EXPECT_THAT(output_of({"heaptrack_print", "-f", data_}),
              ContainsRegex("innermost\n.*middle\n.*main\n"));
}

}  // namespace
}  // namespace unspool::testing
