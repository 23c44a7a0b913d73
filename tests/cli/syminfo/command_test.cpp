#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "compat/libelf/sample.hpp"
#include "support/process.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class SyminfoCommand : public SampleTest {
 protected:
  Outcome syminfo(std::vector<std::string> arguments = {}) const {
    arguments.insert(arguments.begin(), {staged_path("bin/unspool"), "syminfo", path_});
    return run(arguments);
  }

  void expect_failure(const std::vector<std::string>& arguments, int status, const char* message) {
    const std::string before = read_file(path_);
    const Outcome outcome = syminfo(arguments);
    EXPECT_EQ(outcome.status, status) << outcome;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(read_file(path_), before);
  }

  long file_count() const { return std::distance(fs::directory_iterator(workspace_.root()), {}); }
};
INSTANTIATE_TEST_SUITE_P(, SyminfoCommand, all_formats, format_name);

TEST_P(SyminfoCommand, ListsRecords) {
  EXPECT_EQ(syminfo().out,
            "Index  Flags                 Bound to              Symbol\n"
            "    0  -                     1                     -\n"
            "    1  direct,lazyload       libm.so.2             cos\n"
            "    2  copy                  self                  table\n"
            "    3  -                     parent                hook\n");
  EXPECT_THAT(syminfo({"--json"}).out,
              HasSubstr(R"({"index": 1, "symbol": "cos", "bound_to": "libm.so.2", )"
                        R"("flags": ["direct", "lazyload"], "si_boundto": 1, "si_flags": 9},)"));
}

TEST_P(SyminfoCommand, SetReplacesTheFileBehindALinkAndKeepsItsMode) {
  const std::string target = std::exchange(path_, workspace_.path("link"));
  fs::create_symlink(target, path_);
  ASSERT_EQ(chmod(target.c_str(), 0751), 0);
  const OpenElf reader(target, ELF_C_READ);

  const Outcome outcome =
      syminfo({"--set", "hook", "--bound-to", "libm.so.2", "--flags", "COPY,direct"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, ContainsRegex("Symbol\n +3 +direct,copy +libm.so.2 +hook\n$"));
  EXPECT_THAT(output_of({"readelf", "-dW", target}),
              ContainsRegex("hook +libm.so.2 +DIRECT COPY\n"));
  EXPECT_TRUE(fs::is_symlink(path_));
  EXPECT_EQ(fs::status(target).permissions(), fs::perms(0751));
  EXPECT_EQ(file_count(), 2);
  EXPECT_EQ(std::string(elf_rawfile(reader, nullptr), original_.size()), original_);

  EXPECT_THAT(syminfo({"--set", "#3", "--flags", "0xc001"}).out,
              ContainsRegex("direct,0xc000 +libm"));
  EXPECT_THAT(syminfo({"--set", "hook", "--bound-to", "parent"}).out,
              ContainsRegex("0xc000 +parent"));
  EXPECT_EQ(syminfo({"--set", "hook", "--flags", "none"}).status, 0);
  EXPECT_EQ(read_file(target), original_);
}

TEST_P(SyminfoCommand, BadRequestsChangeNothing) {
  expect_failure({"--set", "cos"}, 2, "--set needs");
  expect_failure({"--flags", "copy"}, 2, "need --set");
  expect_failure({"--set", "cos", "--flags", "copy,fast"}, 2, "unknown flag 'fast'");
  expect_failure({"--set", "cos", "--flags", "65536"}, 2, "unknown flag");
  expect_failure({"--set", "cos", "--bound-to", "libz.so"}, 1, "not a library that the file needs");
  expect_failure({"--set", "sin", "--flags", "copy"}, 1, "no syminfo record for the symbol sin");
  expect_failure({"--set", "#4", "--flags", "copy"}, 1, "no syminfo record");
  expect_failure({"--set", "cos", "--set", "hook", "--flags", "copy"}, 2, "only once");
  expect_failure({"--set", "cos", "--flags", "direct", "--flags", "copy"}, 2, "only once");
  expect_failure({"--set", "cos", "--flags", "", "--bound-to", "self"}, 2, "--flags needs a value");
  expect_failure({"--set", ""}, 2, "--set needs a value");
  write_sample(path_, GetParam(), {"cos", "cos", "hook"});
  expect_failure({"--set", "cos", "--flags", "copy"}, 1, "'#1' or '#2'");
}

TEST_P(SyminfoCommand, ARecordOfZerosNamesNoLibrary) {
  const Outcome outcome = syminfo({"--set", "hook", "--bound-to", "libc.so.1"});
  EXPECT_THAT(outcome.out, ContainsRegex("3 +- +- +hook"));
  EXPECT_THAT(outcome.err, HasSubstr("counts as blank"));
  EXPECT_THAT(syminfo({"--json"}).out, HasSubstr(R"("hook", "bound_to": null)"));
  EXPECT_THAT(syminfo({"--set", "hook", "--flags", "direct"}).out, HasSubstr("libc.so.1"));
}

TEST_P(SyminfoCommand, NamesTheLibrariesOfSolarisSymbolFilters) {
  for (const GElf_Sxword tag : {0x6000000d, 0x6000000f}) {
    const OpenElf elf(path_, ELF_C_RDWR);
    GElf_Dyn entry;
    gelf_getdyn(elf.data(dynamic_section), 1, &entry)->d_tag = tag;
    ASSERT_TRUE(gelf_update_dyn(elf.data(dynamic_section), 1, &entry));
    ASSERT_GT(elf_update(elf, ELF_C_WRITE), 0);
    EXPECT_THAT(syminfo().out, ContainsRegex("libm.so.2 +cos"));
  }
}

TEST_P(SyminfoCommand, AReadOnlyFileIsRefused) {
  ASSERT_EQ(chmod(path_.c_str(), 0444), 0);
  std::vector<std::string> command = {
      staged_path("bin/unspool"), "syminfo", path_, "--set", "cos", "--flags", "copy"};
  if (geteuid() == 0) {  // Who may write anything.
    command.insert(command.begin(), {"setpriv", "--inh-caps=-all", "--bounding-set=-dac_override"});
  }
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("cannot change the file: Permission denied"));
  EXPECT_EQ(read_file(path_), original_);
}

TEST_P(SyminfoCommand, SetDoesNotGiveTheFileItsFoldersAccessList) {
  // The version; then all rights for the owner, user 1234, the group, the mask and others.
  const uint32_t list[] = {2, 0x70001, 0, 0x70002, 1234, 0x70004, 0, 0x70010, 0, 0x70020, 0};
  const std::string folder = workspace_.root();
  ASSERT_EQ(setxattr(folder.c_str(), "system.posix_acl_default", list, sizeof list, 0), 0);
  ASSERT_EQ(syminfo({"--set", "cos", "--flags", "copy"}).status, 0);
  EXPECT_EQ(getxattr(path_.c_str(), "system.posix_acl_access", nullptr, 0), -1);
}

TEST_P(SyminfoCommand, AFailedWriteLeavesOnlyTheOldFile) {
  const Outcome outcome = run({"prlimit", "--fsize=512", staged_path("bin/unspool"), "syminfo",
                               path_, "--set", "cos", "--flags", "copy"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("cannot write the new file"));
  EXPECT_EQ(read_file(path_), original_);
  EXPECT_EQ(file_count(), 1);
}

TEST_P(SyminfoCommand, SaysWhenThereIsNoSection) {
  damage_header(syminfo_section, [](GElf_Shdr& header) { header.sh_type = SHT_PROGBITS; });
  const Outcome outcome = syminfo();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, path_ + ": no syminfo section\n");
  EXPECT_THAT(syminfo({"--json"}).out, HasSubstr(R"("has_section": false, "records": []})"));
  expect_failure({"--set", "cos", "--flags", "copy"}, 1, "no syminfo section");
}

TEST_P(SyminfoCommand, NamesTheDamage) {
  const auto expect_reported = [&](size_t index, void (*change)(GElf_Shdr&), const char* message) {
    write_file(path_, original_);
    damage_header(index, change);
    expect_failure({}, 1, message);
  };
  expect_reported(
      syminfo_section, [](GElf_Shdr& header) { header.sh_size = 15; }, "partial record");
  expect_reported(syminfo_section, [](GElf_Shdr& header) { header.sh_size = 20; }, "more records");
  expect_reported(syminfo_section, [](GElf_Shdr& header) { header.sh_link = 99; }, "symbol table");
  expect_reported(
      symbols_section, [](GElf_Shdr& header) { header.sh_offset = 1 << 30; },
      "cannot read the symbol table");
  expect_reported(
      strings_section, [](GElf_Shdr& header) { header.sh_size = 1; }, "outside its string table");
  write_file(path_, "plain text");
  expect_failure({}, 1, "not an ELF file");
}

TEST_P(SyminfoCommand, NamesStayText) {
  write_sample(path_, GetParam(), {"\x1b[2J", "quote\"", "hook"});
  EXPECT_THAT(syminfo().out, HasSubstr("\\x1b[2J"));
  EXPECT_THAT(syminfo({"--json"}).out, HasSubstr(R"("quote\"")"));
  EXPECT_THAT(syminfo({"--json"}).out, Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace unspool::testing
