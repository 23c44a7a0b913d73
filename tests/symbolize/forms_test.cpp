// One program in every form that compilers and packagers give it: the answers must be the same, and
// so must those of an index that is made from it.

#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct Form {
  std::string name;
  /// Leaves the file "shop". If that is stripped, "full" has its symbols.
  std::string script;
  /// Something that readelf's list of sections must show, to prove that the form is the one meant.
  std::string evidence = ".debug_info";
};

void PrintTo(const Form& form, std::ostream* stream) { *stream << form.script; }

std::string gcc(const std::string& flags) { return "g++ -O2 -g $SHOP -o shop " + flags + "\n"; }

std::string clang(const std::string& flags) {
  return "clang++ -O2 -g -c $SHOP " + flags + "; clang++ -O2 shop.o stock.o -o shop " + flags +
         "\n";
}

std::string cross(const std::string& target, const std::string& flags = "") {
  return "clang++ -O2 -g -fno-exceptions -c $SHOP --target=" + target + " " + flags +
         "; ld.lld -e main shop.o stock.o -o shop\n";
}

const std::string separate =
    "cp shop full; objcopy --only-keep-debug shop shop.debug; strip shop\n";
const std::string linked = separate + "objcopy --add-gnu-debuglink=shop.debug shop\n";
const std::string with_dwz = "cp shop twin; dwz -m common.debug shop twin ";

const Form forms[] = {
    {"gcc_unoptimized", gcc("-O0")},
    {"gcc_dwarf2", gcc("-gdwarf-2")},
    {"gcc_dwarf3", gcc("-gdwarf-3")},
    {"gcc_dwarf4", gcc("-gdwarf-4")},
    {"gcc_dwarf5", gcc("-gdwarf-5"), ".debug_rnglists"},
    {"gcc_dwarf4_64", gcc("-gdwarf-4 -gdwarf64")},
    {"gcc_dwarf5_64", gcc("-gdwarf-5 -gdwarf64 -gno-as-loc-support")},
    {"gcc_no_pie", gcc("-no-pie -fno-pie")},
    {"gcc_type_units", gcc("-gdwarf-5 -fdebug-types-section")},
    {"gcc_no_aranges", gcc("") + "objcopy -R .debug_aranges shop"},
    {"gcc_lto", gcc("-flto -flto-partition=max")},
    {"gcc_gold", gcc("-fuse-ld=gold -ffunction-sections -Wl,--gc-sections")},
    {"gcc_mold", gcc("-fuse-ld=mold")},
    {"gcc_split4", gcc("-gdwarf-4 -gsplit-dwarf"), ".debug_addr"},
    {"gcc_split5", gcc("-gdwarf-5 -gsplit-dwarf"), ".debug_addr"},
    {"gcc_split5_64", gcc("-gdwarf-5 -gdwarf64 -gsplit-dwarf"), ".debug_addr"},
    {"gcc_split5_types", gcc("-gdwarf-5 -gsplit-dwarf -fdebug-types-section"), ".debug_addr"},
    {"gcc_split_moved",
     "mkdir built; cd built;" + gcc("-gsplit-dwarf") + "mv * ..; cd ..; rmdir built",
     ".debug_addr"},
    {"gcc_package4", gcc("-gdwarf-4 -gsplit-dwarf") + "dwp -e shop; rm *.dwo", ".debug_addr"},
    {"clang_unoptimized", clang("-O0")},
    {"clang_dwarf2", clang("-gdwarf-2")},
    {"clang_dwarf4", clang("-gdwarf-4 -ffunction-sections")},
    {"clang_dwarf5", clang("-gdwarf-5 -ffunction-sections -fuse-ld=lld"), ".debug_str_offsets"},
    {"clang_dwarf5_64", clang("-gdwarf-5 -gdwarf64 -ffunction-sections")},
    {"clang_lto", clang("-flto -fuse-ld=lld")},
    {"clang_thin_lto", clang("-flto=thin -fuse-ld=lld")},
    {"clang_split4", clang("-gdwarf-4 -gsplit-dwarf -ffunction-sections"), ".debug_addr"},
    {"clang_split5", clang("-gdwarf-5 -gsplit-dwarf -ffunction-sections"), ".debug_addr"},
    {"clang_split_in_objects", clang("-gsplit-dwarf=single"), ".debug_addr"},
    {"clang_package4", clang("-gdwarf-4 -gsplit-dwarf") + "llvm-dwp *.dwo -o shop.dwp; rm *.dwo"},
    {"clang_package5", clang("-gdwarf-5 -gsplit-dwarf") + "llvm-dwp *.dwo -o shop.dwp; rm *.dwo"},
    {"mixed_compilers",
     "g++ -O2 -g -c $P/shop.cpp; clang++ -O2 -g -c $P/stock.cpp; g++ shop.o stock.o -o shop",
     ".debug_aranges"},
    {"overlapping_units", gcc("$P/greedy_unit.s")},
    {"dwz", gcc("") + "dwz shop"},
    {"dwz_supplement", gcc("-gdwarf-4") + with_dwz + "-r", ".gnu_debugaltlink"},
    {"dwz_standard_supplement", gcc("-gdwarf-5") + with_dwz + "-r -5", ".debug_sup"},
    {"zlib", gcc("-gz=zlib"), " C "},
    {"zdebug", gcc("") + "objcopy --compress-debug-sections=zlib-gnu shop", ".zdebug_info"},
    {"zstd", gcc("") + "objcopy --compress-debug-sections=zstd shop", " C "},
    {"debug_link", gcc("-Wl,--build-id=none") + linked, ".gnu_debuglink"},
    {"debug_link_subfolder", gcc("") + linked + "mkdir .debug; mv shop.debug .debug",
     ".gnu_debuglink"},
    {"debug_link_folder", gcc("") + linked + "mkdir -p debug$PWD; mv shop.debug debug$PWD",
     ".gnu_debuglink"},
    {"build_id_folder",
     gcc("-Wl,--build-id=0xabcdef0123") + separate +
         "mkdir -p debug/.build-id/ab; mv shop.debug debug/.build-id/ab/cdef0123.debug",
     ".note.gnu.build-id"},
    {"everything_at_once",
     gcc("-flto") + with_dwz + "-r\n objcopy --compress-debug-sections=zstd shop\n" + linked,
     ".gnu_debuglink"},
    {"aarch64", cross("aarch64-linux-gnu")},
    {"elf32", cross("i386-linux-gnu")},
    {"elf32_thumb", cross("thumbv7-linux-gnueabi", "-fno-unwind-tables")},
    {"big_endian", cross("aarch64_be-linux-gnu")},
    {"big_endian_split", cross("aarch64_be-linux-gnu", "-gsplit-dwarf"), ".debug_addr"},
    {"big_endian_elf32_zlib",
     cross("powerpc-linux-gnu", "-gdwarf-4") + "llvm-objcopy --compress-debug-sections shop",
     " C "},
    {"relocatable", gcc("-r"), ".rela.debug_info"},
    {"relocatable_zlib", gcc("-r") + "objcopy --compress-debug-sections shop", " C "},
    {"relocatable_elf32", cross("i386-linux-gnu") + "ld.lld -r shop.o stock.o -o shop",
     ".rel.debug_info"},
    {"relocatable_big_endian", cross("aarch64_be-linux-gnu") + "ld.lld -r shop.o stock.o -o shop",
     ".rela.debug_info"},
};

class Forms : public ::testing::TestWithParam<Form> {};

TEST_P(Forms, GiveTheSameAnswers) {
  const Workspace workspace;
  shell(workspace, GetParam().script + "\n test -e full || cp shop full");
  EXPECT_THAT(shell(workspace, "readelf -SW shop"), HasSubstr(GetParam().evidence));
  Namer namer({workspace.path("debug")});
  EXPECT_EQ(namer.probes(workspace.path("shop"), workspace.path("full")), shop_answers());
  if (!GetParam().name.starts_with("relocatable")) {
    shell(workspace, "mkdir -p debug; $UNSPOOL index shop --debug-dir debug -o index");
    expect_same_calls(namer.open(workspace.path("shop")), namer.open(workspace.path("index")));
  }
  EXPECT_THAT(namer.warnings, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Shop, Forms, ::testing::ValuesIn(forms),
                         [](const auto& test) { return test.param.name; });

TEST(MiniDebugInfo, GivesNames) {
  const Workspace workspace;
  shell(workspace, gcc("") + separate + R"(
    objcopy --strip-debug shop.debug mini; xz mini
    objcopy --add-section .gnu_debugdata=mini.xz shop)");
  auto answers = Namer().probes(workspace.path("shop"), workspace.path("full"));
  EXPECT_THAT(answers["probe_nested"], ElementsAre("shop::Cart::add(int) [no debug information]"));
  EXPECT_THAT(answers["probe_internal"], ElementsAre("shop::discount(int) [no debug information]"));
}

TEST(DiscardedCode, LosesToLiveCode) {
  const Workspace workspace;
  for (const std::string compiler : {"gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-5"}) {
    for (const std::string linker : {"bfd", "gold", "lld"}) {
      SCOPED_TRACE(compiler + " " + linker);
      shell(workspace, compiler + " -O1 -ffunction-sections -Wl,--gc-sections -fuse-ld=" + linker +
                           " $P/dead_code.c -o program");
      const auto symbols = symbols_of(workspace.path("program"));
      ASSERT_FALSE(symbols.contains("dead"));
      Namer namer;
      EXPECT_THAT(namer.frames(workspace.path("program"), symbols.at("probe_live")),
                  ElementsAre("live " + place_of("dead_code.c", "live")));
      EXPECT_THAT(namer.frames(workspace.path("program"), symbols.at("_start")),
                  ElementsAre("_start [no line information for this address]"));
    }
  }
}

TEST(Rust, IsNamedInBothManglings) {
  const Workspace workspace;
  for (const std::string flags : {"", "-C symbol-mangling-version=v0"}) {
    shell(workspace, "rustc -g -O $P/shop.rs -o shop " + flags);
    const Lines frames =
        Namer().probes(workspace.path("shop"), workspace.path("shop"))["probe_nested"];
    EXPECT_THAT(frames, ElementsAre("shop::tax " + place_of("shop.rs", "tax"),
                                    ::testing::MatchesRegex("<?shop::Cart>?::add " +
                                                            place_of("shop.rs", "add"))));
  }
}

TEST(Go, AgreesWithItsOwnRunTime) {
  const Workspace workspace;
  Lines expected = lines_of(shell(
      workspace,
      "GOCACHE=$PWD/cache GOFLAGS= go build -o shop $P/shop.go; ./shop 2>&1 | sed 's, /.*/, ,'"));
  ASSERT_THAT(expected, ElementsAre(::testing::_, HasSubstr("main.tax"), HasSubstr("main.add")));
  const FileAddress address = std::stoull(expected[0]);
  expected.erase(expected.begin());
  EXPECT_EQ(Namer().frames(workspace.path("shop"), address), expected);
}

}  // namespace
}  // namespace unspool::testing
