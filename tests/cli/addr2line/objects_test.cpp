// Relocatable objects of every machine that clang compiles for, and ones that cannot be read.

#include <unspool/symbolizer.h>

#include <functional>

#include "base/text.hpp"
#include "support/tools.hpp"
#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

const std::string ledger = source_path("tests/cli/addr2line/programs/ledger.c");
const std::string compact = "-Wa,--crel,--allow-experimental-crel";

class Objects : public ::testing::Test {
 protected:
  void SetUp() override { REQUIRE_TOOL("clang-22"); }

  void compile(const std::string& flags) const {
    shell(workspace, "clang-22 -w -O2 -g -fintegrated-as -c " + ledger + " -o ledger.o " + flags);
  }

  /// For each byte of a function, its frames as llvm-symbolizer prints them.
  Lines answers(const std::string& function) const {
    Namer namer;
    symbolize::Binary& binary = namer.open(object);
    Lines result;
    binary.for_each_symbol([&](const symbolize::Symbol& symbol) {
      for (uint64_t offset = 0; symbol.name == function && offset < symbol.size; ++offset) {
        std::string& text = result.emplace_back();
        EXPECT_TRUE(binary.calls_at(symbol.start + offset, [&](const symbolize::Call& frame) {
          text += std::string(frame.function) + "\n" + std::string(base_name(frame.file)) + ":" +
                  std::to_string(frame.line) + ":" + std::to_string(frame.column) + "\n";
        }));
      }
      return true;
    });
    EXPECT_THAT(namer.warnings, IsEmpty());
    return result;
  }

  Workspace workspace;
  const std::string object = workspace.path("ledger.o");
};

struct Machine {
  std::string target;
  /// Whether llvm-symbolizer applies its relocations, from version 14 on.
  bool has_oracle = true;
  std::string flags = "-DWITH_TLS";
};

void PrintTo(const Machine& machine, std::ostream* stream) { *stream << machine.target; }

const Machine machines[] = {
    {"aarch64"},
    {"aarch64_be"},
    {"aarch64-linux-gnu_ilp32", false},
    {"amdgcn-amd-amdhsa", false, "-nogpulib"},
    {"arm-linux-gnueabi"},
    {"armeb-linux-gnueabi"},
    {"avr", true, ""},
    {"bpfeb", true, ""},
    {"bpfel", true, ""},
    {"hexagon"},
    {"i386"},
    {"i386-elfiamcu"},
    {"lanai", true, ""},
    {"loongarch32", false},
    {"loongarch64", false},
    {"m68k", false, ""},
    {"mips"},
    {"mipsel"},
    {"mips64"},
    {"mips64el"},
    {"mips64el-linux-gnuabin32", false},
    {"msp430", true, ""},
    {"powerpc"},
    {"powerpcle"},
    {"powerpc64", true, "-DWITH_TLS -mabi=elfv2"},
    {"powerpc64le"},
    {"riscv32"},
    {"riscv64"},
    {"s390x"},
    {"sparc"},
    {"sparc", false, "-mcpu=v9 -mv8plus"},
    {"sparcel", false},
    {"sparcv9"},
    {"thumbv7-linux-gnueabi", false},
    {"ve", false},
    {"x86_64"},
    {"x86_64-linux-gnux32", false},
    {"xtensa", false, "-ffunction-sections"},
};

class Machines : public Objects, public ::testing::WithParamInterface<Machine> {
 protected:
  void compile_with(const std::string& flags) const {
    compile("--target=" + GetParam().target + " " + GetParam().flags + " " + flags);
  }

  void compare_with_llvm(const Lines& ours) const {
    const uint64_t start = symbols_of(object).at("close_books");
    Lines command = {"llvm-symbolizer", "-s", "--functions=short", "-e", object};
    std::string expected;
    for (size_t offset = 0; offset < ours.size(); ++offset) {
      command.push_back(std::to_string(start + offset));
      expected += ours[offset] + "\n";
    }
    EXPECT_EQ(output_of(command), expected);
  }
};

TEST_P(Machines, GiveTheSameLinesInEveryForm) {
  compile_with("-gdwarf-4");
  const Lines expected = answers("close_books");
  EXPECT_THAT(expected,
              ::testing::Contains(::testing::MatchesRegex(
                  "tax\nledger.c:12:.*\ngross\nledger.c:18:.*\nclose_books\nledger.c:29:.*")));
  EXPECT_THAT(expected,
              ::testing::Each(::testing::ContainsRegex("close_books\nledger.c:[0-9]+:[0-9]+\n$")));
  if (GetParam().has_oracle) compare_with_llvm(expected);

  for (const std::string flags : {"-gdwarf-5", "-gdwarf-5 -ffunction-sections -gz=zlib"}) {
    compile_with(flags);
    EXPECT_EQ(answers("close_books"), expected) << flags;
  }
  if (GetParam().target.starts_with("mips")) return;  // clang has no CREL for it.
  compile_with(compact);
  EXPECT_THAT(read_file(object), HasSubstr(".crel.debug_line"));
  EXPECT_EQ(answers("close_books"), expected);
}

INSTANTIATE_TEST_SUITE_P(, Machines, ::testing::ValuesIn(machines));

TEST_F(Objects, MayHaveSplitDwarf) {
  compile("--target=riscv64");
  const Lines expected = answers("close_books");
  compile("--target=riscv64 -gsplit-dwarf " + compact);
  EXPECT_EQ(answers("close_books"), expected);
}

TEST_F(Objects, CodeAfterMuchDataIsWithinReachOfShortAddresses) {
  compile("--target=x86_64-linux-gnux32 -ffunction-sections");
  const Lines expected = answers("close_books");
  write_file(
      workspace.path("data.h"),
      R"(asm(".section .bss.one; .zero 3 << 30; .section .bss.two; .zero 3 << 30; .text");)");
  compile("--target=x86_64-linux-gnux32 -ffunction-sections -include data.h");
  EXPECT_EQ(answers("close_books"), expected);
}

/// An x86-64 object, with its parts laid open for damage.
class DamagedObjects : public Objects {
 protected:
  void load(const std::string& flags = "") {
    compile("--target=x86_64 " + flags);
    bytes_ = read_file(object);
  }

  template <class T>
  T& at(uint64_t offset) {
    return *reinterpret_cast<T*>(&bytes_.at(offset));
  }
  Elf64_Ehdr& header() { return at<Elf64_Ehdr>(0); }
  Elf64_Shdr& section(const std::string& name) {
    const size_t index = elf::Image::parse(as_bytes(bytes_))->find_section(name).value().index;
    return at<Elf64_Shdr>(header().e_shoff + index * sizeof(Elf64_Shdr));
  }
  Elf64_Rela& last_of(const std::string& name) {
    const Elf64_Shdr& table = section(name);
    return at<Elf64_Rela>(table.sh_offset + table.sh_size - sizeof(Elf64_Rela));
  }
  void save() const { write_file(object, bytes_); }

  /// The command and the library must give the function's name, no line, and the cause.
  void expect_refused(const std::string& cause) const {
    save();
    const Outcome outcome = run({staged_path("bin/unspool"), "addr2line", "-fe", object, "8"});
    EXPECT_EQ(outcome.out, "open_books\n??:?\n");
    EXPECT_EQ(outcome.err, "unspool: warning: " + object + ": " + cause + "\n");

    unspool_symbolizer* symbolizer = unspool_symbolizer_open(object.c_str(), nullptr, nullptr);
    ASSERT_NE(symbolizer, nullptr);
    std::string found;
    const auto note = [](const unspool_frame* frame, void* text) {
      *static_cast<std::string*>(text) += std::to_string(frame->line) + " " + frame->problem;
      return 0;
    };
    unspool_symbolizer_lookup(symbolizer, 8, UNSPOOL_EXACT_ADDRESS, note, &found);
    unspool_symbolizer_close(symbolizer);
    EXPECT_EQ(found, "0 " + cause);
  }

 private:
  std::string bytes_;
};

TEST_F(DamagedObjects, AnUnknownMachineIsNamed) {
  load();
  header().e_machine = 0x1234;
  expect_refused("relocations of an unknown machine");
}

TEST_F(DamagedObjects, DamageIsNamedInWhicheverSection) {
  for (const std::string name :
       {".rela.debug_info", ".rela.debug_line", ".rela.debug_addr", ".rela.debug_str_offsets"}) {
    const std::pair<std::string, std::function<void()>> cases[] = {
        {"a relocation has an unknown type", [&] { last_of(name).r_info |= 0xf0; }},
        {"a relocation's symbol or its section does not exist",
         [&] { last_of(name).r_info += uint64_t{1000} << 32; }},
        {"a relocation lies outside its section", [&] { last_of(name).r_offset += 1 << 20; }},
        {"corrupt table of relocations", [&] { section(name).sh_size -= 1; }},
        {"relocations in an unknown format", [&] { section(name).sh_type = SHT_LOOS + 77; }},
        {"relocations without a symbol table", [&] { section(name).sh_link = 0; }},
        {"truncated: a section lies past the end of the file",
         [&] { section(name).sh_offset = 1 << 20; }},
    };
    for (const auto& [cause, damage] : cases) {
      SCOPED_TRACE(name);
      load();
      damage();
      expect_refused(cause);
    }
  }
}

TEST_F(DamagedObjects, RemovedRelocationsAreMissed) {
  load();
  for (const std::string name : {"info", "line", "addr", "str_offsets"}) {
    section(".rela.debug_" + name) = {};
  }
  expect_refused("the debug information has no relocations");
}

TEST_F(DamagedObjects, AValueIsNotCutToFit) {
  load();
  last_of(".rela.debug_str_offsets").r_addend += int64_t{1} << 32;
  expect_refused("a relocation's value does not fit");
}

TEST_F(DamagedObjects, ACompactTableThatIsCutShortIsNamed) {
  load(compact);
  section(".crel.debug_line").sh_size -= 1;
  expect_refused("corrupt table of relocations");
}

TEST_F(DamagedObjects, OneTableIsNotReadOverAndOver) {
  std::string spares;
  for (int number = 0; number < 200; ++number) {
    spares += "asm(\".section .spare" + std::to_string(number) + "; .text\");\n";
  }
  write_file(workspace.path("spares.h"), spares);
  load("-include spares.h");
  for (int number = 0; number < 200; ++number) {
    section(".spare" + std::to_string(number)) = section(".rela.debug_str_offsets");
  }
  expect_refused("overlapping tables of relocations");
}

TEST_F(DamagedObjects, RelocationsMayBeSpreadOverSeveralTables) {
  load();
  const Lines expected = answers("close_books");
  Elf64_Shdr& first = section(".rela.debug_addr");
  Elf64_Shdr& second = section(".comment") = first;
  first.sh_size = sizeof(Elf64_Rela);
  second.sh_offset += first.sh_size;
  second.sh_size -= first.sh_size;
  save();
  EXPECT_EQ(answers("close_books"), expected);
}

}  // namespace
}  // namespace unspool::testing
