// Each way to get unspool, used from outside the checkout.

#include <cctype>
#include <iterator>
#include <sstream>

#include "package/programs.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

/// A checkout may be at /unspool, with which lib/unspool has nothing to do.
bool names_absolute_path(std::string_view text, const std::string& path) {
  for (size_t at = 0; (at = text.find(path, at)) != std::string::npos; ++at) {
    const std::string_view before = text.substr(0, at);
    if (at == 0 || std::isalnum(static_cast<unsigned char>(before.back())) == 0 ||
        before.ends_with("-I") || before.ends_with("-L")) {
      return true;
    }
  }
  return false;
}

void expect_links_to_lead_somewhere(const fs::path& pages) {
  for (const fs::directory_entry& page : fs::recursive_directory_iterator(pages)) {
    if (page.path().extension() != ".md") continue;
    const std::string text = read_file(page);
    for (size_t at = 0; (at = text.find("](", at)) != std::string::npos;) {
      at += 2;
      const std::string link = text.substr(at, text.find_first_of("#)", at) - at);
      if (link.starts_with("https:")) continue;
      EXPECT_TRUE(fs::exists(page.path().parent_path() / link)) << page << ": " << link;
    }
  }
}

/// A program that asks nothing of it must have it all the same, or libstdc++'s copy would win.
void expect_libbacktrace_in(const std::string& program) {
  EXPECT_THAT(output_of({"readelf", "-dsW", program}),
              ContainsRegex("NEEDED[^\n]*libbacktrace.so.0|[0-9] __glibcxx_backtrace_simple"));
}

class Consumer : public ::testing::Test {
 protected:
  Consumer() { fs::copy(consumer_source(""), workspace.path("source")); }

  /// Returns the prefix, which is not where the files were installed.
  std::string install_and_move(const std::string& name) const {
    output_of({"cmake", "--install", UNSPOOL_BUILD_DIR, "--prefix", workspace.path("first")});
    fs::rename(workspace.path("first"), workspace.path(name));
    return workspace.path(name);
  }

  /// Returns the warnings of CMake.
  std::string build_and_crash_project(const Words& settings) const {
    const RunOptions patient{.directory = workspace.root(), .timeout = std::chrono::seconds(500)};
    const Outcome configured =
        run(Words{"cmake", "-GNinja", "-Ssource", "-Bbuild"} + settings, patient);
    EXPECT_EQ(configured.status, 0) << configured;
    output_of({"cmake", "--build", "build"}, patient);
    for (const std::string kind : {"", "_static"})
      expect_crash_report(run({workspace.path("build/crashes" + kind)}));
    return configured.err;
  }

  void expect_each_missing_codec_to_be_named() const {
    const auto report_after = [&](const std::string& commands) {
      output_of({"sh", "-ec", "rm -f changed*; cp crashes changed; " + commands},
                {.directory = workspace.path("build")});
      return run({workspace.path("build/changed")}).err;
    };
    const std::string note = "unspool was built without ";
    EXPECT_THAT(report_after("objcopy --compress-debug-sections=zlib changed"),
                ContainsRegex("in poke \\([^\n]*" + note + "libdeflate"));
    EXPECT_THAT(report_after("objcopy --compress-debug-sections=zstd changed"),
                ContainsRegex("in poke \\([^\n]*" + note + "libzstd"));
    EXPECT_THAT(report_after("objcopy --only-keep-debug -g changed changed.mini; xz changed.mini; "
                             "objcopy -S --add-section .gnu_debugdata=changed.mini.xz changed"),
                ContainsRegex("#0 [^\n]*" + note + "liblzma"));
    // A debug link's checksum cannot be worked out, but the build ID vouches for the file.
    EXPECT_THAT(
        report_after(
            "cp changed changed.debug; objcopy -S --add-gnu-debuglink=changed.debug changed"),
        HasSubstr("in poke at "));
    for (const std::string kind : {"", "_static"}) {
      EXPECT_THAT(output_of({workspace.path("build/throws" + kind)}),
                  AllOf(HasSubstr(note + "libiberty"),
                        ContainsRegex("_ZN4shop4pick.* at [^ ]*throws.cpp")));
    }
  }

  void expect_run_to_explain_a_crash(const std::string& prefix) const {
    const std::string plain = workspace.build("plain", {"cc", "-g", "-DPLAIN", "source/crashes.c"});
    expect_crash_report(run({prefix + "/bin/unspool", "run", plain}));
  }

  Workspace workspace;
};

TEST_F(Consumer, FindsAMovedPrefixWithCMake) {
  const std::string prefix = install_and_move("moved here");
  build_and_crash_project({"-DCMAKE_PREFIX_PATH=" + prefix});
  expect_throw_site(run({workspace.path("build/throws")}));
  expect_throw_site(run({workspace.path("build/throws_static")}));
  expect_backtraces(run({workspace.path("build/backtraces")}));
  expect_backtraces(run({workspace.path("build/backtraces_static")}));
  expect_libbacktrace_in(workspace.path("build/unasked"));
  expect_libbacktrace_in(workspace.path("build/unasked_static"));

  const std::string formatted = output_of({workspace.path("build/formats")});
  for (const std::string library : {"fmt", "spdlog"}) {
    EXPECT_THAT(
        formatted,
        ContainsRegex(library +
                      ":   #0 [^\n]* in shop::describe\\(\\) at [^\n]*formats.cpp:[0-9]+\n  #1 "));
  }
  EXPECT_THAT(formatted,
              ContainsRegex("entry: shop::describe\\(\\) at [^\n]*\ncut:   shop::describe\n"));
}

TEST_F(Consumer, IndexesItsTargetsWhenTheyAreLinked) {
  write_file(workspace.path("source/CMakeLists.txt"), R"(
    cmake_minimum_required(VERSION 3.22)
    project(consumer C)
    find_package(unspool REQUIRED)
    link_libraries(unspool::unspool -pthread)
    add_executable(crashes crashes.c)
    unspool_add_index(crashes)
    add_executable(embedded crashes.c)
    unspool_add_index(embedded EMBED)
    add_library(versioned SHARED crashes.c)
    set_target_properties(versioned PROPERTIES VERSION 1.2)
    unspool_add_index(versioned EMBED))");
  const RunOptions here{.directory = workspace.root()};
  output_of({"cmake", "-GNinja", "-Ssource", "-Bbuild dir", "-DCMAKE_C_FLAGS=-g",
             "-DCMAKE_PREFIX_PATH=" + install_and_move("moved here")},
            here);
  for (const char* change : {"", "int changed = 1;"}) {
    const std::string source = workspace.path("source/crashes.c");
    write_file(source, read_file(source) + change);
    output_of({"cmake", "--build", "build dir"}, here);
    output_of({"strip", "build dir/crashes"}, here);
    output_of({"strip", "build dir/embedded", "-o", "alone"}, here);
    expect_crash_report(run({workspace.path("build dir/crashes")}));
    expect_crash_report(run({workspace.path("alone")}));
  }
  // Ninja runs the commands again when it makes the link, on the same file.
  fs::remove(workspace.path("build dir/libversioned.so"));
  output_of({"cmake", "--build", "build dir"}, here);
  output_of({"cmake", "--build", "build dir", "--target", "clean"}, here);
  for (const char* name : {"crashes.gsym", "embedded.gsym"})
    EXPECT_FALSE(fs::exists(workspace.path("build dir/") + name)) << name;
}

TEST_F(Consumer, MayBeAProjectWithoutCxx) {
  write_file(workspace.path("source/CMakeLists.txt"), R"(
    cmake_minimum_required(VERSION 3.22)
    project(consumer C)
    if(SOURCE)
      add_subdirectory(${SOURCE} unspool)
    else()
      find_package(unspool REQUIRED)
    endif()
    add_executable(crashes crashes.c)
    target_link_libraries(crashes PRIVATE unspool::unspool))");
  for (const std::string& setting :
       {"-DCMAKE_PREFIX_PATH=" + install_and_move("moved"), "-DSOURCE=" + source_path("")}) {
    output_of({"cmake", "-GNinja", "-Ssource", "-Bbuild", setting},
              {.directory = workspace.root()});
  }
}

TEST_F(Consumer, SeesOnlyTheHeadersOfTheDropInThatItAsksFor) {
  const std::string prefix = install_and_move("moved");
  const std::pair<std::string, std::string> packages[] = {{"libelf", "gelf.h"},
                                                          {"libunwind", "libunwind.h"},
                                                          {"libexecinfo", "execinfo.h"},
                                                          {"libbacktrace", "backtrace.h"}};
  for (const auto& [package, own_header] : packages) {
    const std::string folder =
        lines_of(
            output_of({"pkg-config", "--variable=includedir", package},
                      {.environment = {"PKG_CONFIG_PATH=" + prefix + "/lib/unspool/pkgconfig"}}))
            .at(0);
    for (const auto& [other, header] : packages)
      EXPECT_EQ(fs::exists(fs::path(folder) / header), other == package)
          << package << ' ' << header;
    output_of({"cc", "-fsyntax-only", "-I" + folder, "-include", own_header, "-xc", "/dev/null"});
  }
}

TEST_F(Consumer, FindsThePrefixThroughAMergedUsr) {
  install_and_move("usr");
  fs::create_directory_symlink("usr/lib", workspace.path("lib"));
  output_of({"cmake", "-GNinja", "-Ssource", "-Bbuild",
             "-Dunspool_DIR=" + workspace.path("lib/cmake/unspool")},
            {.directory = workspace.root()});
}

TEST_F(Consumer, IsToldThatTheHeadersNeedCxx17) {
  const Outcome outcome = run(
      {"c++", "-std=c++14", "-M", "-I" + source_path("include"), consumer_source("throws.cpp")});
  EXPECT_THAT(outcome.err, HasSubstr("-std=c++17"));
}

TEST_F(Consumer, FindsAMovedPrefixWithPkgConfig) {
  const std::string prefix = install_and_move("moved");
  const auto build_and_run = [&](const Words& command, const std::string& package, bool is_static) {
    std::istringstream flags(output_of(
        Words{"pkg-config", "--cflags", "--libs", package} + Words(is_static ? 1 : 0, "--static"),
        {.environment = {"PKG_CONFIG_PATH=" + prefix + "/lib/pkgconfig:" + prefix +
                         "/lib/unspool/pkgconfig"}}));
    const std::string built =
        workspace.build("built", command + Words{"-g"} + Words(is_static ? 1 : 0, "-static"),
                        {std::istream_iterator<std::string>(flags), {}});
    return run({built},
               {.environment = {"LD_LIBRARY_PATH=" + prefix + "/lib:" + prefix + "/lib/unspool"}});
  };
  for (const bool is_static : {false, true}) {
    SCOPED_TRACE(is_static ? "static" : "shared");
    expect_crash_report(build_and_run({"cc", "source/crashes.c"}, "unspool", is_static));
    expect_backtraces(build_and_run({"cc", "source/backtraces.c"}, "libexecinfo", is_static));
    expect_throw_site(
        build_and_run({"c++", "-std=c++17", "source/throws.cpp"}, "unspool-exceptions", is_static));
    build_and_run({"cc", "-Wl,--as-needed", "source/backtraces.c"}, "libbacktrace", is_static);
    expect_libbacktrace_in(workspace.path("built"));
  }
}

TEST_F(Consumer, NothingInAMovedPrefixRefersToTheBuild) {
  const std::string prefix = install_and_move("moved");
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(prefix)) {
    EXPECT_TRUE(entry.exists()) << entry << " is a broken link";
    if (!entry.is_regular_file() || entry.path().extension() == ".md") continue;
    std::string text = read_file(entry);
    if (text.starts_with("!<arch>")) continue;
    if (text.starts_with("\177ELF")) text = output_of({"readelf", "-d", entry.path()});
    for (const std::string& path : {source_path(""), staged_path(""), workspace.path("first")}) {
      EXPECT_FALSE(names_absolute_path(text, path)) << entry << " holds " << path;
    }
  }
  expect_run_to_explain_a_crash(prefix);
}

TEST_F(Consumer, FetchesTheSourceFromGitAndNeedsNothingElse) {
  const fs::path repository = workspace.path("repository");
  fs::create_directory(repository);
  for (const char* part : {"CMakeLists.txt", "cmake", "include", "src", "tests"}) {
    fs::copy(source_path(part), repository / part, fs::copy_options::recursive);
  }
  const Words git{"git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@invalid"};
  output_of(git + Words{"init", "-b", "main"});
  output_of(git + Words{"add", "."});
  output_of(git + Words{"commit", "--no-gpg-sign", "-m", "Snapshot"});

  Words settings{"-DREPOSITORY=file://" + repository.native(), "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                 "-DBUILD_TESTING=ON"};
  for (const std::string package : {"CLI11", "fmt", "nlohmann_json", "GTest", "benchmark"}) {
    settings.push_back("-DCMAKE_DISABLE_FIND_PACKAGE_" + package + "=ON");
  }
  // As on a system that has no library but the compiler's own.
  settings = settings + Words{"-DCMAKE_FIND_ROOT_PATH=" + workspace.path("nowhere"),
                              "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"};
  const std::string warnings = build_and_crash_project(settings);
  for (const std::string codec : {"deflate", "z", "zstd", "lzma", "iberty"})
    EXPECT_THAT(warnings, ContainsRegex("unspool will not [^\n]*: lib" + codec + "\\.a or "));
  expect_each_missing_codec_to_be_named();

  size_t own_commands = 0;
  for (const std::string& line :
       lines_of(read_file(workspace.path("build/compile_commands.json")))) {
    if (line.find(" -c " + workspace.path("source")) == std::string::npos) continue;
    ++own_commands;
    EXPECT_THAT(line, Not(ContainsRegex(" -[fWDUO]|-src/src"))) << "an option of ours leaked";
  }
  EXPECT_EQ(own_commands, 3U);
}

TEST_F(Consumer, UnpacksTheDebianPackage) {
  const std::string configuration = UNSPOOL_BUILD_DIR "/CPackConfig.cmake";
  output_of({"cpack", "--config", configuration, "-B", workspace.root()});
  const std::string architecture = lines_of(output_of({"dpkg", "--print-architecture"})).at(0);
  const std::string package =
      workspace.path("unspool_" UNSPOOL_VERSION "_" + architecture + ".deb");
  const std::string depends = output_of({"dpkg-deb", "--field", package, "Depends"});
  for (const char* needed : {"libc6 (>=", "libstdc++6 (>=", "libgcc-s1"}) {
    EXPECT_THAT(depends, HasSubstr(needed));
  }
  EXPECT_THAT(depends, Not(ContainsRegex("libfmt|libunwind|libelf|zstd|zlib|lzma|deflate")));

  output_of({"dpkg-deb", "--extract", package, workspace.path("root")});
  const std::string prefix = workspace.path("root/usr");
  EXPECT_THAT(read_file(prefix + "/share/doc/unspool/copyright"),
              ContainsRegex("The unspool authors.*libdeflate.*Free Software Foundation"));
  EXPECT_TRUE(fs::exists(prefix + "/share/man/man1/unspool.1.gz"));
  EXPECT_TRUE(fs::exists(prefix + "/share/doc/unspool/README.md"));
  expect_links_to_lead_somewhere(prefix + "/share/doc/unspool");
  for (const fs::directory_entry& entry : fs::directory_iterator(prefix + "/lib")) {
    EXPECT_THAT(entry.path().filename().native(), ContainsRegex("unspool|^cmake$|^pkgconfig$"))
        << "it would shadow a library of the system";
  }
  expect_run_to_explain_a_crash(prefix);
}

TEST_F(Consumer, UnpacksTheTarball) {
  const std::string configuration = UNSPOOL_BUILD_DIR "/CPackConfig.cmake";
  output_of({"cpack", "-G", "TGZ", "--config", configuration, "-B", workspace.root()});
  const std::string prefix = workspace.path("unspool-" UNSPOOL_VERSION "-Linux");
  output_of({"tar", "-xf", prefix + ".tar.gz", "-C", workspace.root()});
  for (const std::string& line : lines_of(output_of({"readelf", "-d", prefix + "/bin/unspool"}))) {
    if (line.find("(NEEDED)") == std::string::npos) continue;
    EXPECT_THAT(line, ContainsRegex("\\[(lib(c|m|stdc\\+\\+|gcc_s)\\.so|ld-linux)"));
  }
  EXPECT_THAT(read_file(prefix + "/share/doc/unspool/copyright"), HasSubstr("libfmt-dev"));
  expect_run_to_explain_a_crash(prefix);
}

}  // namespace
}  // namespace unspool::testing
