#pragma once

#include <gmock/gmock.h>
#include <unspool/compat/gelf.h>

#include <string>
#include <vector>

#include "support/workspace.hpp"

namespace unspool::testing {

struct Format {
  int elf_class;
  int order;

  bool is_64_bit() const { return elf_class == ELFCLASS64; }
  bool is_big_endian() const { return order == ELFDATA2MSB; }
};

inline const auto all_formats =
    ::testing::Values(Format{ELFCLASS32, ELFDATA2LSB}, Format{ELFCLASS32, ELFDATA2MSB},
                      Format{ELFCLASS64, ELFDATA2LSB}, Format{ELFCLASS64, ELFDATA2MSB});

std::string format_name(const ::testing::TestParamInfo<Format>& info);

/// A descriptor together with its file.
class OpenElf {
 public:
  OpenElf(const std::string& path, Elf_Cmd command);
  OpenElf(const OpenElf&) = delete;
  OpenElf& operator=(const OpenElf&) = delete;
  ~OpenElf();

  operator Elf*() const { return elf_; }
  int file() const { return file_; }
  Elf_Scn* section(size_t index) const { return elf_getscn(elf_, index); }
  Elf_Data* data(size_t index) const { return elf_getdata(section(index), nullptr); }
  GElf_Shdr header(size_t index) const;

 private:
  int file_;
  Elf* elf_;
};

/// Starts a shared library for a machine that has this format.
void start_file(Elf* elf, Format format);

/// Adds a section whose one piece of data is `bytes`, which must outlive the descriptor.
Elf_Data* add_section(Elf* elf, GElf_Shdr header, Elf_Type type, std::string& bytes);

/// Section numbers in the sample.
enum : size_t {
  strings_section = 1,
  symbols_section,
  dynamic_section,
  syminfo_section,
  text_section
};

/// Writes a library that needs libc.so.1 and libm.so.2. After the null symbol, it has:
///   names[0]  libm.so.2  direct, lazyload
///   names[1]  self       copy
///   names[2]  parent     no flags
void write_sample(const std::string& path, Format format,
                  const std::vector<std::string>& names = {"cos", "table", "hook"});

/// A test that runs once for each class and byte order, with the sample in a file.
class SampleTest : public ::testing::TestWithParam<Format> {
 protected:
  SampleTest() {
    write_sample(path_, GetParam());
    original_ = read_file(path_);
  }

  /// Rewrites the file with one section's header changed, whatever the result is worth.
  void damage_header(size_t index, void (*change)(GElf_Shdr&));

  Workspace workspace_;
  std::string path_ = workspace_.path("sample.so");
  std::string original_;
};

}  // namespace unspool::testing

/// Checks that a call returns null or 0 and sets `code`.
#define EXPECT_REFUSED(call, code) \
  do {                             \
    elf_errno();                   \
    EXPECT_FALSE(call);            \
    EXPECT_EQ(elf_errno(), code);  \
  } while (false)
