#include <ar.h>
#include <unistd.h>
#include <unspool/compat/nlist.h>

#include <thread>

#include "compat/libelf/sample.hpp"
#include "support/process.hpp"

namespace unspool::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Reading = SampleTest;
INSTANTIATE_TEST_SUITE_P(, Reading, all_formats, format_name);

TEST_P(Reading, FunctionsOfOneClassRefuseTheOther) {
  const OpenElf elf(path_, ELF_C_READ);
  const GElf_Off offset = elf.header(text_section).sh_offset;
  const auto is_64_bit = [&](auto narrow, auto wide) {
    EXPECT_EQ(narrow == nullptr, GetParam().is_64_bit());
    EXPECT_EQ(wide != nullptr, GetParam().is_64_bit());
    EXPECT_EQ(elf_errno(), ELF_E_CLASS);
  };
  is_64_bit(elf32_getehdr(elf), elf64_getehdr(elf));
  is_64_bit(elf32_newehdr(elf), elf64_newehdr(elf));
  is_64_bit(elf32_getphdr(elf), elf64_getphdr(elf));
  is_64_bit(elf32_newphdr(elf, 1), elf64_newphdr(elf, 1));
  is_64_bit(elf32_offscn(elf, offset), elf64_offscn(elf, offset));
  EXPECT_EQ(gelf_offscn(elf, offset), elf.section(text_section));
  EXPECT_EQ(GetParam().is_64_bit() ? elf32_checksum(elf) : elf64_checksum(elf), -1);
}

TEST_P(Reading, ATruncatedFileSaysWhatIsMissing) {
  for (size_t size = 0; size < original_.size(); ++size) {
    std::vector<char> image(original_.data(), original_.data() + size);
    elf_errno();
    Elf* elf = elf_memory(size == 0 ? original_.data() : image.data(), size);
    if (elf == nullptr) {
      EXPECT_STREQ(elf_errmsg(-1), "the ELF header is cut short");
    } else if (elf_kind(elf) == ELF_K_ELF) {
      EXPECT_EQ(elf_nextscn(elf, nullptr), nullptr);
      EXPECT_STREQ(elf_errmsg(-1), "the section headers extend past the end of the file");
      GElf_Phdr segment;
      const size_t needed = gelf_fsize(elf, ELF_T_EHDR, 1, 1) + gelf_fsize(elf, ELF_T_PHDR, 2, 1);
      EXPECT_EQ(gelf_getphdr(elf, 1, &segment) != nullptr, size >= needed);
    } else {
      EXPECT_LE(size, size_t{EI_VERSION});
    }
    elf_end(elf);
  }
}

TEST_P(Reading, SectionsAndStringsStayInsideTheirBounds) {
  damage_header(text_section, [](GElf_Shdr& header) { header.sh_size = UINT32_MAX; });
  damage_header(strings_section, [](GElf_Shdr& header) { header.sh_size = 12; });
  const OpenElf elf(path_, ELF_C_READ_MMAP);
  EXPECT_REFUSED(elf.data(text_section), ELF_E_SECTION);
  EXPECT_REFUSED(elf.data(99), ELF_E_ARGUMENT);
  EXPECT_STREQ(elf_strptr(elf, strings_section, 1), ".dynstr");
  EXPECT_REFUSED(elf_strptr(elf, strings_section, 10), ELF_E_SECTION);
  EXPECT_REFUSED(elf_strptr(elf, strings_section, 12), ELF_E_ARGUMENT);
  EXPECT_REFUSED(elf_strptr(elf, symbols_section, 0), ELF_E_ARGUMENT);
  EXPECT_REFUSED(elf_getdata_rawchunk(elf, -1, 2, ELF_T_BYTE), ELF_E_RANGE);
  EXPECT_REFUSED(elf_getdata(elf.section(dynamic_section), elf.data(symbols_section)),
                 ELF_E_ARGUMENT);
}

TEST_P(Reading, OverlappingSectionsCannotMultiplyMemory) {
  {
    const OpenElf elf(path_, ELF_C_RDWR);
    elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT | ELF_F_PERMISSIVE);
    GElf_Shdr header{.sh_type = SHT_PROGBITS, .sh_offset = 1 << 16, .sh_size = 1 << 16};
    for (int i = 0; i < 30; ++i) ASSERT_TRUE(gelf_update_shdr(elf_newscn(elf), &header));
    ASSERT_EQ(elf_update(elf, ELF_C_WRITE), 1 << 17);
  }
  const OpenElf elf(path_, ELF_C_READ);
  size_t index = text_section + 1;
  while (elf.data(index) != nullptr) ++index;
  EXPECT_EQ(index - text_section - 1, 17U);
  EXPECT_EQ(elf_errno(), ELF_E_RESOURCE);
}

TEST_P(Reading, AFileThatShrinksIsAnError) {
  const OpenElf elf(path_, ELF_C_READ);
  write_file(path_, "");
  EXPECT_REFUSED(elf.data(text_section), ELF_E_IO);
}

TEST_P(Reading, TheFileDescriptorCanBeGivenUp) {
  const OpenElf done(path_, ELF_C_READ);
  ASSERT_EQ(elf_cntl(done, ELF_C_FDDONE), 0);
  EXPECT_REFUSED(done.data(text_section), ELF_E_SEQUENCE);

  const OpenElf read(path_, ELF_C_READ);
  ASSERT_EQ(elf_cntl(read, ELF_C_FDREAD), 0);
  write_file(path_, "");
  EXPECT_STREQ(elf_strptr(read, strings_section, 1), ".dynstr");
  size_t size = 0;
  const char* image = elf_rawfile(read, &size);
  EXPECT_EQ(std::string(image, size), original_);
}

TEST_P(Reading, UsesAreCounted) {
  const OpenElf elf(path_, ELF_C_READ);
  EXPECT_EQ(elf_begin(elf.file(), ELF_C_READ, elf), static_cast<Elf*>(elf));
  EXPECT_REFUSED(elf_begin(elf.file(), ELF_C_RDWR, elf), ELF_E_MODE);
  EXPECT_EQ(elf_end(elf), 1);
}

TEST_P(Reading, ThreadsLookUpNamesAtOnce) {
  const auto look_up = [&] {
    std::string names[] = {"table", "absent", "cos"};
    struct nlist entries[] = {{names[0].data()}, {names[1].data(), 9}, {names[2].data()}, {}};
    ASSERT_EQ(nlist(path_.c_str(), entries), 0);
    EXPECT_THAT((std::vector{entries[0].n_value, entries[1].n_value, entries[2].n_value}),
                ElementsAre(0x200, 0, 0x100));
    EXPECT_EQ(entries[0].n_type, STT_FUNC);
    EXPECT_REFUSED(nlist((path_ + ".absent").c_str(), entries) != -1, ELF_E_IO);
  };
  const std::jthread other(look_up);
  look_up();
}

class Archives : public ::testing::Test {
 protected:
  Archives() {
    elf_version(EV_CURRENT);
    write_file(workspace_.path("odd.txt"), "seventeen");
    write_sample(workspace_.path("a_member_with_a_long_name.so"), {ELFCLASS64, ELFDATA2LSB});
    output_of({"ar", "rcS", path_, "odd.txt", "a_member_with_a_long_name.so"},
              {.directory = workspace_.root()});
  }

  /// The members' names, and then the error that ended the walk, if any.
  static std::vector<std::string> walk(std::string bytes) {
    std::vector<std::string> seen;
    Elf* archive = elf_memory(bytes.data(), bytes.size());
    elf_errno();
    for (Elf_Cmd next = ELF_C_READ; Elf* member = elf_begin(-1, next, archive); elf_end(member)) {
      seen.emplace_back(elf_getarhdr(member)->ar_name);
      next = elf_next(member);
    }
    if (const char* error = elf_errmsg(0)) seen.emplace_back(error);
    elf_end(archive);
    return seen;
  }

  Workspace workspace_;
  std::string path_ = workspace_.path("sample.a");
};

TEST_F(Archives, MembersAreNamedAndDamageIsReported) {
  const std::string bytes = read_file(path_);
  const auto with = [&](const std::string& old_text, const std::string& new_text) {
    return walk(std::string(bytes).replace(bytes.find(old_text), new_text.size(), new_text)).back();
  };
  EXPECT_THAT(walk(bytes), ElementsAre("//", "odd.txt", "a_member_with_a_long_name.so"));
  EXPECT_THAT(walk(bytes.substr(0, bytes.size() - 9)).back(), HasSubstr("past the end"));
  EXPECT_THAT(with("/0   ", "/9999"), HasSubstr("outside the table of long names"));
  EXPECT_THAT(with("9         `", "-60"), HasSubstr("malformed"));
  EXPECT_THAT(with("//  ", "xx"), HasSubstr("no table of long names"));
}

TEST_F(Archives, AMemberWithHalfAnElfHeaderDoesNotHideTheRest) {
  std::string bytes = read_file(path_);
  bytes.replace(bytes.find("seventeen"), 7, ELFMAG "\2\1\1");
  EXPECT_THAT(walk(bytes), ElementsAre("//", "odd.txt", "a_member_with_a_long_name.so"));
}

TEST_F(Archives, AMemberOutlivesItsArchiveAndNeedsNoAlignment) {
  std::string bytes = read_file(path_);
  Elf* archive = elf_memory(bytes.data(), bytes.size());
  EXPECT_REFUSED(elf_getarsym(archive, nullptr), ELF_E_ARCHIVE);
  EXPECT_REFUSED(elf_rand(archive, SARMAG + 1), ELF_E_ARCHIVE);
  const size_t offset = bytes.find("/0   ");
  ASSERT_EQ(elf_rand(archive, offset), offset);
  Elf* member = elf_begin(-1, ELF_C_READ, archive);
  elf_end(archive);
  ASSERT_NE(elf_getbase(member) % 8, 0);
  const Elf_Data* symbols = elf_getdata(elf_getscn(member, symbols_section), nullptr);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(symbols->d_buf) % alignof(Elf64_Sym), 0U);
  EXPECT_EQ(static_cast<const Elf64_Sym*>(symbols->d_buf)[2].st_value, 0x200U);
  elf_end(member);
}

TEST(ArchiveIndex, IsReadInItsWideFormAndCheckedAgainstItsSize) {
  std::string bytes = ARMAG "/SYM64/         0           0     0     0       18        `\n";
  bytes += std::string("\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0\2f\0", 18);
  Elf* archive = elf_memory(bytes.data(), bytes.size());
  bytes[bytes.size() - 11] = 2;
  EXPECT_REFUSED(elf_getarsym(archive, nullptr), ELF_E_ARCHIVE);
  bytes[bytes.size() - 11] = 1;
  size_t count = 0;
  const Elf_Arsym* symbols = elf_getarsym(archive, &count);
  ASSERT_EQ(count, 2U);
  EXPECT_STREQ(symbols[0].as_name, "f");
  EXPECT_EQ(symbols[0].as_off, 0x100000002U);
  elf_end(archive);
}

}  // namespace
}  // namespace unspool::testing
