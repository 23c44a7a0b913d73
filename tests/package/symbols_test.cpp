// Pins what each library exports. A released symbol stays for ever, under the same version.
// To add one, give it a new version in the library's exports.map and a line in symbols/.

#include <gmock/gmock.h>

#include <set>

#include "support/process.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;

std::set<std::string> exports_of(const fs::path& library) {
  std::set<std::string> symbols;
  for (const std::string& line : lines_of(output_of(
           {"nm", library.extension() == ".a" ? "-g" : "-D", "--defined-only", "-P", library}))) {
    // An archive's member, or the name of a version.
    if (line.ends_with(':') || line.find(" A ") != std::string::npos) continue;
    symbols.insert(line.substr(0, line.find(' ')));
  }
  return symbols;
}

std::vector<fs::path> libraries() {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(staged_path("lib"))) {
    if (entry.is_regular_file() && !entry.is_symlink() && entry.path().extension() != ".pc") {
      found.push_back(entry);
    }
  }
  return found;
}

TEST(Symbols, EachSharedLibraryHasItsSonameAndExactlyThePinnedSymbols) {
  const fs::path pins = source_path("tests/package/symbols");
  std::set<fs::path> unused(fs::directory_iterator(pins), {});
  for (const fs::path& library : libraries()) {
    if (library.extension() == ".a") continue;
    const std::string name = library.filename();
    SCOPED_TRACE(name);
    EXPECT_THAT(output_of({"readelf", "-d", library}),
                ::testing::HasSubstr("soname: [" + name + ']'));
    const std::vector<std::string> pinned = lines_of(read_file(pins / (name + ".txt")));
    EXPECT_THAT(exports_of(library),
                ::testing::ContainerEq(std::set<std::string>(pinned.begin(), pinned.end())));
    unused.erase(pins / (name + ".txt"));
  }
  EXPECT_THAT(unused, ::testing::IsEmpty());
}

TEST(Symbols, EachArchiveDefinesWhatItsSharedLibraryDoesAndNothingElse) {
  for (const std::string name :
       {"libunspool", "libunspool-exceptions", "unspool/libexecinfo", "unspool/libbacktrace"}) {
    std::set<std::string> expected;
    for (const std::string& symbol : exports_of(staged_path("lib/" + name + ".so"))) {
      expected.insert(symbol == "__cxa_throw" ? "__wrap_" + symbol
                                              : symbol.substr(0, symbol.find('@')));
    }
    EXPECT_THAT(exports_of(staged_path("lib/" + name + ".a")), ::testing::ContainerEq(expected));
  }
}

TEST(Symbols, OnlyTheDemanglersComeFromLibiberty) {
  const std::string ours =
      output_of({"nm", "-j", "--defined-only", staged_path("lib/libunspool.a")});
  const std::string archive = lines_of(output_of({"cc", "-print-file-name=libiberty.a"})).at(0);
  std::set<std::string> members;
  for (const std::string& line : lines_of(output_of({"nm", "-gAP", "--defined-only", archive}))) {
    // archive[member]: symbol type ...
    const size_t member = line.find('[') + 1;
    const size_t symbol = line.find("]: ") + 3;
    const std::string name = line.substr(symbol, line.find(' ', symbol) - symbol);
    if (ours.find('\n' + name + '\n') != std::string::npos)
      members.insert(line.substr(member, symbol - 3 - member));
  }
  EXPECT_THAT(members, ::testing::ElementsAre("cp-demangle.o", "rust-demangle.o"));
}

}  // namespace
}  // namespace unspool::testing
