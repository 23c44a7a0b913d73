// The shared library, as programs that were built for elfutils' libelf see it.

#include <algorithm>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "compat/libelf/sample.hpp"
#include "support/process.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

std::string program(const std::string& name) {
  return source_path("tests/compat/libelf/programs/" + name);
}

std::string system_library(const std::string& name) {
  return fs::canonical(lines_of(output_of({"cc", "-print-file-name=" + name})).at(0));
}

Words words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

class Clients : public ::testing::Test {
 protected:
  /// Runs a program on our library, after making sure that the loader picks it.
  std::string on_ours(const Words& command) const {
    const std::string folder = staged_path("lib/unspool/elf");
    RunOptions options{.environment = {"LD_LIBRARY_PATH=" + folder},
                       .directory = workspace_.root()};
    const std::string output = output_of(command, options);
    options.environment.emplace_back("LD_TRACE_LOADED_OBJECTS=1");
    EXPECT_THAT(output_of(command, options), HasSubstr(folder + "/libelf.so.1"));
    return output;
  }

  std::string on_theirs(const Words& command) const {
    return output_of(command, {.directory = workspace_.root()});
  }

  /// Runs a tool on both libraries, each time on a fresh copy of `input` named "in", and expects
  /// the same bytes in `outputs`. Leaves the files that ours made.
  void expect_same_files(const std::string& input, const Words& command, const Words& outputs) {
    SCOPED_TRACE(input + " by " + command.at(0));
    const std::string contents = read_file(input);
    Words theirs;
    write_file(workspace_.path("in"), contents);
    on_theirs(command);
    for (const std::string& name : outputs) {
      theirs.push_back(read_file(workspace_.path(name)));
      fs::remove(workspace_.path(name));
    }
    write_file(workspace_.path("in"), contents);
    on_ours(command);
    for (size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_TRUE(read_file(workspace_.path(outputs[i])) == theirs[i]) << outputs[i];
    }
  }

  std::string native_program() const {
    return workspace_.build("shop", {"gcc", "-g", "-O1", program("shop.c")});
  }

  /// An object and a shared library with versions, for each class and byte order.
  Words files_of_all_formats() const {
    Words files;
    write_file(workspace_.path("versions"), "V1 { total; }; V2 { stock; } V1;");
    write_file(workspace_.path("base.c"), "int getppid(void) { return 1; }");
    write_file(workspace_.path("base_versions"), "BASE { getppid; };");
    for (const std::string target : {"i386", "powerpc", "x86_64", "powerpc64"}) {
      const auto compile = [&](const std::string& name, const std::string& source) {
        return workspace_.build(target + name, {"clang", "--target=" + target + "-linux-gnu", "-g",
                                                "-fPIC", "-c", source});
      };
      const std::string base = workspace_.build(
          target + "-base.so",
          {"ld.lld", "-shared", "--version-script=base_versions", compile("-base.o", "base.c")});
      files.push_back(compile(".o", program("shop.c")));
      files.push_back(
          workspace_.build(target + ".so", {"ld.lld", "-shared", "--build-id", "--hash-style=both",
                                            "--version-script=versions", files.back(), base}));
    }
    return files;
  }

  static void expect_sweep_passes(const Words& files) {
    Words command = {source_path("tests/compat/libelf/sweep"), staged_path("")};
    command.insert(command.end(), files.begin(), files.end());
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << outcome;
  }

  Workspace workspace_;
};

TEST_F(Clients, ExportsAndVersionNodesAreThoseOfTheSystem) {
  const auto exports = [](const std::string& library) {
    const Words names = words_of(output_of({"nm", "-Dj", "--defined-only", library}));
    return std::set(names.begin(), names.end());
  };
  const auto nodes = [](const std::string& library) {
    Words names = words_of(output_of({"readelf", "-VW", library}));
    std::erase_if(names, [](const std::string& word) { return !word.starts_with("ELFUTILS_"); });
    return names;
  };
  const std::string ours = staged_path("lib/libunspool-elf.so");
  EXPECT_EQ(exports(ours), exports(system_library("libelf.so.1")));
  EXPECT_EQ(exports(ours).size(), 111U + 9U);
  EXPECT_EQ(nodes(ours), nodes(system_library("libelf.so.1")));
  EXPECT_THAT(output_of({"readelf", "-d", ours}), Not(HasSubstr("libstdc++")));
}

TEST_F(Clients, OurHeadersComeWithPkgConfigAndAgreeWithTheSystems) {
  Words flags = words_of(
      output_of({"pkg-config", "--cflags", "--libs", "libelf"},
                {.environment = {"PKG_CONFIG_PATH=" + staged_path("lib/unspool/pkgconfig")}}));
  ASSERT_THAT(flags, ::testing::Contains("-lunspool-elf"));
  // The build's copy of the installed layout has no headers.
  flags.push_back("-I" + source_path("include/unspool/compat"));
  flags.push_back("-Wl,-rpath," + staged_path("lib"));
  const Words compile = {"cc", "-std=c99", "-pedantic", "-Wall", "-Werror", program("abi.c")};
  EXPECT_EQ(output_of({workspace_.build("ours", compile, flags)}),
            output_of({workspace_.build("theirs", compile, {"-lelf"})}));
}

TEST_F(Clients, AllFormatsReadAsOnTheSystemsLibraryAndSaveUnchanged) {
  Words files = files_of_all_formats();
  Words archive = {"ar", "rcsU", workspace_.path("mixed.a")};
  archive.insert(archive.end(), files.begin(), files.end());
  on_theirs(archive);
  for (const std::string& file : Words(files)) {
    files.push_back(workspace_.build(file + ".z", {"eu-elfcompress", "-f", "-t", "zlib", file}));
  }
  files.push_back(workspace_.path("mixed.a"));
  files.push_back(workspace_.path("syminfo.so"));
  write_sample(files.back(), {ELFCLASS32, ELFDATA2MSB});

  std::string assembly;
  for (int i = 0; i < 66000; ++i) {
    const std::string name = "s" + std::to_string(i);
    assembly += ".section ." + name + ",\"a\"\n" + name + ": .byte 1\n";
  }
  write_file(workspace_.path("many.s"), assembly);
  files.push_back(workspace_.build("many.o", {"as", "many.s"}));
  expect_sweep_passes(files);
}

TEST_F(Clients, SoDoesASampleOfTheSystemsLibraries) {
  const fs::path libc = system_library("libc.so.6");
  Words files;
  for (const fs::directory_entry& entry : fs::directory_iterator(libc.parent_path())) {
    if (entry.is_symlink() || !entry.is_regular_file() || entry.file_size() > 2'000'000) continue;
    std::string magic(4, '\0');
    std::ifstream(entry.path()).read(magic.data(), 4);
    if (magic == ELFMAG || magic == "!<ar") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  std::ranges::shuffle(files, std::mt19937(1));  // NOLINT(bugprone-random-generator-seed)
  files.resize(std::min<size_t>(files.size(), 100));
  files.push_back(libc);
  files.push_back(system_library("libc.a"));
  expect_sweep_passes(files);
}

TEST_F(Clients, TheExampleWorksWhenBuiltForTheSystemsLibrary) {
  write_sample(workspace_.path("sample.so"), {ELFCLASS64, ELFDATA2MSB});
  on_ours({workspace_.build("example", {"cc", source_path("examples/syminfo.c"), "-lelf"}),
           "sample.so"});
  EXPECT_THAT(on_theirs({"readelf", "-dW", "sample.so"}), HasSubstr("DIRECT COPY"));
}

TEST_F(Clients, LtraceFindsFunctions) {
  on_ours({"ltrace", "-x", "total", "-e", "getppid", "-o", "calls", native_program()});
  EXPECT_THAT(read_file(workspace_.path("calls")), HasSubstr("total("));
  EXPECT_THAT(read_file(workspace_.path("calls")), HasSubstr("getppid("));
}

TEST_F(Clients, EuSizeReadsAnArchive) {
  const Words command = {"eu-size", "-A", system_library("libc.a")};
  EXPECT_TRUE(on_ours(command) == on_theirs(command));
}

TEST_F(Clients, WritersMakeTheSameBytesAsOnTheSystemsLibrary) {
  Words files = files_of_all_formats();
  files.push_back(native_program());
  for (const std::string& file : files) {
    expect_same_files(file, {"eu-strip", "in"}, {"in"});
    expect_same_files(file, {"eu-strip", "-g", "-f", "debug", "-o", "out", "in"}, {"debug", "out"});
    if (file.ends_with(".o")) continue;
    expect_same_files(file, {"eu-unstrip", "-o", "joined", "out", "debug"}, {"joined"});
  }
  expect_same_files(files.back(), {"dwz", "-o", "out", "in"}, {"out"});
}

// Compressors differ in their bytes, so each library unpacks what the other packed.
TEST_F(Clients, CompressionWorksInBothDirections) {
  for (const std::string& file : files_of_all_formats()) {
    for (const std::string type : {"zlib", "gnu"}) {
      on_theirs({"eu-elfcompress", "-qf", "-t", type, "-o", "theirs", file});
      on_ours({"eu-elfcompress", "-qf", "-t", type, "-o", "ours", file});
      EXPECT_THAT(on_theirs({"readelf", "-tW", "ours"}),
                  HasSubstr(type == "gnu" ? ".zdebug_info" : "COMPRESSED"));
      on_theirs({"eu-elfcompress", "-q", "-t", "none", "ours"});
      on_ours({"eu-elfcompress", "-q", "-t", "none", "theirs"});
      EXPECT_EQ(on_theirs({"readelf", "-wi", "ours"}), on_theirs({"readelf", "-wi", file}));
      EXPECT_EQ(on_theirs({"readelf", "-wi", "theirs"}), on_theirs({"readelf", "-wi", file}));
    }
  }
}

}  // namespace
}  // namespace unspool::testing
