#include <elf.h>
#include <gmock/gmock.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <cstring>

#include "base/bytes.hpp"
#include "base/system.hpp"
#include "targets.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

const char* const arm_sysroot = "/usr/aarch64-linux-gnu";

std::string report_of(const Words& arguments) {
  const Outcome outcome = unspool(Words{"core"} + arguments);
  EXPECT_EQ(outcome.status, 0) << outcome;
  return outcome.out;
}

bool all_walks_end(const Threads& threads) {
  return std::ranges::all_of(threads,
                             [](const auto& one) { return one.second.stop == "end_of_stack"; });
}

TEST(Core, NamesTheCause) {
  const Workspace workspace;
  const auto crash = [&](const char* how) {
    return report_of({kernel_core(workspace, {threads_program(), how})});
  };
  EXPECT_THAT(
      crash("segv"),
      ContainsRegex("^threads \\(pid [0-9]+\\) crashed: SIGSEGV, access to address 0x0 "
                    "\\(null pointer\\)\n\nThread [0-9]+ \\(crashed\\)\n  #0 [^\n]* shop::poke"));
  EXPECT_THAT(crash("abort"), HasSubstr("SIGABRT, aborted: free(): double free"));
  EXPECT_THAT(crash("overflow"),
              AllOf(HasSubstr("stack overflow"), HasSubstr("repeated"), HasSubstr(" in main ")));
}

TEST(Core, OfALiveProcessIsNoCrashAndHasItsVdso) {
  const Workspace workspace;
  const auto child = start({cases_program(), "spin"});
  ASSERT_TRUE(eventually([&] {
    kill(child->pid(), SIGCONT);
    usleep(1000);
    kill(child->pid(), SIGSTOP);
    return threads_of({"pid", pid_of(*child)}).at(child->pid()).frames.at(0).module == "[vdso]";
  }));
  EXPECT_THAT(report_of({gcore(workspace, *child)}),
              AllOf(HasSubstr("): 1 thread\n"), HasSubstr("([vdso]+0x"), HasSubstr("spin_on_clock"),
                    Not(HasSubstr("guessed")), Not(HasSubstr("stopped"))));
}

TEST(Core, NeverTakesNamesFromAnotherBuild) {
  for (const char* build_id : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    const Workspace workspace;
    const std::string program = build_program(workspace, "static.c", {build_id});
    const std::string core = kernel_core(workspace, {program, "segv"});
    ASSERT_THAT(report_of({core}), HasSubstr(" in poke "));
    build_program(workspace, "static.c", {build_id, "-Dpoke=impostor", "-O1"});
    for (const Words& arguments : {Words{core}, Words{core, "--exe", program}}) {
      EXPECT_THAT(report_of(arguments),
                  AllOf(ContainsRegex("warning: [^\n]*/target: [^\n]*another build"),
                        ContainsRegex("#0 [^\n]* in \\?\\? "), Not(HasSubstr("static.c"))));
    }
  }
}

TEST(Core, FindsAProgramThatHasMoved) {
  const Workspace workspace;
  const std::string program = build_program(workspace, "static.c");
  const std::string core = kernel_core(workspace, {program, "segv"});
  const std::string moved = workspace.path("root") + program;
  fs::create_directories(fs::path(moved).parent_path());
  fs::rename(program, moved);
  EXPECT_THAT(report_of({core}),
              ContainsRegex("warning: [^\n]*/target: no such file[^\n]*build ID"));

  const auto is_whole = AllOf(HasSubstr(" in poke "), HasSubstr(" in main "),
                              Not(HasSubstr("warning")), Not(HasSubstr("stopped")));
  EXPECT_THAT(report_of({core, "--exe", moved}), is_whole);
  EXPECT_THAT(report_of({core, "--debug-dir", workspace.path("root")}), is_whole);
  for (const char* folder : {"/usr", "/lib"})
    fs::create_symlink(folder, workspace.path("root") + folder);
  EXPECT_THAT(report_of({core, "--sysroot", workspace.path("root")}), is_whole);
}

TEST(Core, OpensOnlyRegularFiles) {
  const Workspace workspace;
  const std::string program = build_program(workspace, "static.c");
  const std::string core = kernel_core(workspace, {program, "segv"});
  fs::remove(program);
  ASSERT_EQ(mkfifo(program.c_str(), 0600), 0);
  const sys::File watch(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  ASSERT_GE(inotify_add_watch(watch.descriptor(), program.c_str(), IN_OPEN), 0);
  EXPECT_THAT(report_of({core}), HasSubstr("target: not a regular file"));
  char event[4096];
  EXPECT_FALSE(watch.read(event));
}

TEST(Core, MayCountItsSegmentsInASectionHeader) {
  const Workspace workspace;
  const std::string core = kernel_core(workspace, {threads_program(), "segv"});
  const std::string expected = report_of({core});
  std::string bytes = read_file(core);
  auto header = load<Elf64_Ehdr>(bytes.data());
  const Elf64_Shdr section{.sh_info = std::exchange(header.e_phnum, PN_XNUM)};
  header.e_shoff = bytes.size();
  std::memcpy(bytes.data(), &header, sizeof header);
  write_file(core, bytes.append(reinterpret_cast<const char*>(&section), sizeof section));
  EXPECT_EQ(report_of({core}), expected);
  EXPECT_EQ(report_of({compress(core)}), expected);
}

TEST(Core, ReadsEachLinkersLayout) {
  const Workspace workspace;
  for (const char* flag : {"-fuse-ld=lld", "-fuse-ld=mold", "-no-pie", "-static", "-static-pie"}) {
    const std::string program = build_program(workspace, "static.c", {flag, "-Wl,--build-id"});
    EXPECT_THAT(report_of({kernel_core(workspace, {program, "segv"})}),
                AllOf(HasSubstr(" in poke "), HasSubstr(" in main "), Not(HasSubstr("warning")),
                      Not(HasSubstr("guessed")), Not(HasSubstr("stopped"))))
        << flag;
  }
}

TEST(Core, WithoutHeaderPagesSaysThatFilesAreUnchecked) {
  const Workspace workspace;
  const std::string core = kernel_core(
      workspace,
      {"sh", "-c", R"(echo 3 > /proc/self/coredump_filter; exec "$0" segv)", threads_program()});
  EXPECT_THAT(report_of({core}),
              AllOf(HasSubstr("no build ID to check these files by: threads, libc"),
                    HasSubstr("shop::poke"), Not(HasSubstr("stopped"))));
}

TEST(Core, CutShortGivesTheFramesThatItHolds) {
  const Workspace workspace;
  const std::string core = kernel_core(workspace, {threads_program(), "segv"});
  const Threads whole = threads_of({"core", core});
  const std::string packed = compress(core);
  fs::resize_file(packed, fs::file_size(packed) - 100);
  EXPECT_THAT(report_of({packed}), AllOf(HasSubstr("truncated"), HasSubstr("shop::poke")));

  // The first thread's stack comes last.
  fs::resize_file(core, fs::file_size(core) - 100'000);
  EXPECT_THAT(report_of({core}),
              AllOf(HasSubstr("stopped: the core file is truncated"), HasSubstr("shop::sorting")));
  EXPECT_THAT(report_of({compress(core)}),
              AllOf(HasSubstr("truncated"), HasSubstr("shop::sorting")));

  for (uintmax_t size = fs::file_size(core) / 2; size > 4; size = size * 2 / 3) {
    fs::resize_file(core, size);
    const Outcome outcome = unspool({"core", core, "--json"});
    ASSERT_THAT(outcome.out + outcome.err, HasSubstr("truncated")) << size;
    ASSERT_LE(outcome.status, 1) << size;
    if (outcome.status != 0) continue;
    for (const auto& [id, thread] : parse_threads(outcome.out)) {
      for (size_t index = 0; index < thread.frames.size(); ++index) {
        EXPECT_EQ(thread.frames[index].address, whole.at(id).frames.at(index).address) << size;
      }
    }
  }
}

TEST(Core, NeedsNoMemoryForTheHeap) {
  const Workspace workspace;
  const std::string core = kernel_core(workspace, {threads_program(), "segv", "2", "256"});
  const std::string expected = report_of({core});
  for (const std::string& file : {core, compress(core)}) {
    EXPECT_EQ(output_of({"prlimit", "--as=134217728", staged_path("bin/unspool"), "core", file}),
              expected);
  }
}

TEST(Core, RefusesOtherFilesWithAReason) {
  const Workspace workspace;
  const auto complaint = [](const Words& arguments) {
    const Outcome outcome = unspool(Words{"core"} + arguments);
    EXPECT_EQ(outcome.status, 1);
    return outcome.err;
  };
  const auto with = [&](const std::string& contents) {
    write_file(workspace.path("input"), contents);
    return complaint({workspace.path("input")});
  };
  EXPECT_THAT(with(""), HasSubstr("the file is empty"));
  EXPECT_THAT(with("plain text"), HasSubstr("not a core file"));
  EXPECT_THAT(with("\x04\x22\x4d\x18 and so on"), HasSubstr("lz4"));
  EXPECT_THAT(with("\x28\xb5\x2f\xfd" + std::string(99, '\xff')),
              HasSubstr("zstd data is damaged"));
  EXPECT_THAT(complaint({cases_program()}), HasSubstr("not a core file"));
  EXPECT_THAT(complaint({workspace.root()}), HasSubstr("is a directory"));
  EXPECT_THAT(complaint({workspace.path("absent")}), HasSubstr("no such file"));
  const std::string core = kernel_core(workspace, {threads_program(), "segv"});
  EXPECT_THAT(complaint({core, "--exe", workspace.path("input")}), HasSubstr("the program given"));
}

/// qemu does not write this note, so the notes are copied to the end of the file and it is added.
void add_signature_mask(const std::string& from, const std::string& to, uint64_t mask) {
  std::string bytes = read_file(from);
  const uint64_t table = load<Elf64_Ehdr>(bytes.data()).e_phoff;
  auto notes = load<Elf64_Phdr>(&bytes[table]);
  ASSERT_EQ(notes.p_type, PT_NOTE);
  struct [[gnu::packed]] {
    Elf64_Nhdr header;
    char owner[8];
    uint64_t masks[2];
  } const note{{6, 16, 0x406}, "LINUX", {0, mask}};
  const size_t end = bytes.size();
  bytes += bytes.substr(notes.p_offset, notes.p_filesz);
  bytes.append(reinterpret_cast<const char*>(&note), sizeof note);
  notes.p_offset = end;
  notes.p_filesz += sizeof note;
  std::memcpy(&bytes[table], &notes, sizeof notes);
  write_file(to, bytes);
}

std::string arm_core(const Workspace& workspace, const Words& command) {
  // The filter keeps the emulator's own core small.
  return kernel_core(workspace,
                     Words{"sh", "-c", R"(echo 0 > /proc/self/coredump_filter; exec "$@")", "sh",
                           "qemu-aarch64", "-cpu", "max", "-L", arm_sysroot} +
                         command);
}

TEST(Core, OfAArch64IsReadWithASysroot) {
  const Workspace workspace;
  const std::string program = workspace.build(
      "arm", {"aarch64-linux-gnu-g++", "-g", "-O2", "-pthread", "-mbranch-protection=standard",
              source_path("tests/inspect/programs/threads.cpp")});
  const std::string core = arm_core(workspace, {program, "segv"});
  const auto walk = [](const std::string& file) {
    return threads_of({"core", file, "--sysroot", arm_sysroot});
  };
  const Threads threads = walk(core);
  EXPECT_EQ(threads.size(), 7);
  EXPECT_TRUE(all_walks_end(threads));
  const std::string report = report_of({core, "--sysroot", arm_sysroot});
  EXPECT_THAT(
      report,
      ContainsRegex("crashed: SIGSEGV.*#0 [^\n]* shop::poke[^\n]*\n +pointer=0x0\n.*#1 [^\n]* "
                    "shop::finish[^\n]*\n +[a-z]+=[^\n]*\n  #2 [^\n]* main "));
  for (const char* function : {"shop::blocked()", "shop::serve(", "shop::interrupted()",
                               "shop::sorting()", "<signal trampoline>"}) {
    EXPECT_THAT(report, HasSubstr(function));
  }

  const std::string noted = workspace.path("noted");
  add_signature_mask(core, noted, uint64_t{0xffff} << 48);
  EXPECT_TRUE(all_walks_end(walk(noted)));
  add_signature_mask(core, noted, 0);
  EXPECT_FALSE(all_walks_end(walk(noted))) << "the return addresses are signed";

  EXPECT_THAT(report_of({core}),
              AllOf(HasSubstr("shop::finish"), ContainsRegex("warning: [^\n]*libc.so.6")));
  fs::rename(program, workspace.path("moved"));
  EXPECT_THAT(report_of({core, "--sysroot", arm_sysroot}), HasSubstr("--exe"));
  EXPECT_TRUE(all_walks_end(
      threads_of({"core", core, "--sysroot", arm_sysroot, "--exe", workspace.path("moved")})));
}

}  // namespace
}  // namespace unspool::testing
