// Each way to get unspool, used from outside the checkout.

#include <cctype>
#include <iterator>
#include <sstream>

#include "package/programs.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;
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

class Consumer : public ::testing::Test {
 protected:
  Consumer() { fs::copy(consumer_source(""), workspace.path("source")); }

  /// Returns the prefix, which is not where the files were installed.
  std::string install_and_move(const std::string& name) const {
    output_of({"cmake", "--install", UNSPOOL_BUILD_DIR, "--prefix", workspace.path("first")});
    fs::rename(workspace.path("first"), workspace.path(name));
    return workspace.path(name);
  }

  void build_and_run_project(const Words& settings) const {
    const RunOptions patient{.directory = workspace.root(), .timeout = std::chrono::seconds(500)};
    output_of(Words{"cmake", "-GNinja", "-Ssource", "-Bbuild"} + settings, patient);
    output_of({"cmake", "--build", "build"}, patient);
    for (const std::string kind : {"", "_static"}) {
      expect_crash_report(run({workspace.path("build/crashes" + kind)}));
      expect_throw_site(run({workspace.path("build/throws" + kind)}));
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
  build_and_run_project({"-DCMAKE_PREFIX_PATH=" + prefix});
  expect_backtraces(run({workspace.path("build/backtraces")}));
  expect_backtraces(run({workspace.path("build/backtraces_static")}));
}

TEST_F(Consumer, FindsThePrefixThroughAMergedUsr) {
  install_and_move("usr");
  fs::create_directory_symlink("usr/lib", workspace.path("lib"));
  output_of({"cmake", "-GNinja", "-Ssource", "-Bbuild",
             "-Dunspool_DIR=" + workspace.path("lib/cmake/unspool")},
            {.directory = workspace.root()});
}

TEST_F(Consumer, IsToldThatTheHeadersNeedCxx20) {
  const Outcome outcome = run(
      {"c++", "-std=c++17", "-M", "-I" + source_path("include"), consumer_source("throws.cpp")});
  EXPECT_THAT(outcome.err, HasSubstr("-std=c++20"));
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
        build_and_run({"c++", "-std=c++20", "source/throws.cpp"}, "unspool-exceptions", is_static));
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

TEST_F(Consumer, FetchesTheSourceFromGit) {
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
  build_and_run_project(settings);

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
  for (const char* needed : {"libc6 (>=", "libstdc++6 (>=", "libgcc-s1", "libfmt"}) {
    EXPECT_THAT(depends, HasSubstr(needed));
  }
  EXPECT_THAT(depends, Not(ContainsRegex("libunwind|libelf|zstd|lzma|deflate")));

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

}  // namespace
}  // namespace unspool::testing
