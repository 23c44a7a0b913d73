#include <random>

#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class Damage : public ::testing::Test {
 protected:
  void build(const std::string& command) {
    shell(workspace, command + " -O2 -g $SHOP -o full");
    contents = read_file(workspace.path("full"));
  }

  elf::Section section(const std::string& name) const {
    return elf::Image::parse(as_bytes(contents))->find_section(name).value();
  }

  std::map<std::string, Lines> probes_after(const std::string& name, size_t offset, size_t size) {
    std::string damaged = contents;
    damaged.replace(section(name).offset + offset, size, size, '\xee');
    write_file(workspace.path(name), damaged);
    Namer namer;
    auto answers = namer.probes(workspace.path(name), workspace.path("full"));
    warnings = namer.warnings;
    return answers;
  }

  Workspace workspace;
  std::string contents;
  Lines warnings;
};

TEST_F(Damage, InOneUnitLosesNoOther) {
  struct Case {
    const char* section;
    size_t offset;
    size_t size;
  };
  // The first unit's version, root entry, later entries, abbreviations and line table header.
  constexpr Case cases[] = {{".debug_info", 4, 2},
                            {".debug_info", 12, 4},
                            {".debug_info", 40, 60},
                            {".debug_abbrev", 0, 40},
                            {".debug_line", 4, 2}};
  for (const char* compiler : {"g++", "clang++"}) {
    build(compiler);
    for (const Case& damage : cases) {
      SCOPED_TRACE(std::string(compiler) + " " + damage.section + " " +
                   std::to_string(damage.offset));
      auto answers = probes_after(damage.section, damage.offset, damage.size);
      EXPECT_EQ(answers["probe_second_unit"], shop_answers()["probe_second_unit"]);
      EXPECT_THAT(answers["probe_nested"].back(), HasSubstr("shop::Cart::add(int)"));
      EXPECT_THAT(warnings, Not(IsEmpty()));
    }
  }
}

TEST_F(Damage, ToAUnitsLengthLosesNoListedUnit) {
  build("g++");
  EXPECT_EQ(probes_after(".debug_info", 0, 4)["probe_second_unit"],
            shop_answers()["probe_second_unit"]);
}

TEST_F(Damage, ToTheListOfRangesLosesNothing) {
  build("g++");
  EXPECT_EQ(probes_after(".debug_aranges", 0, 8), shop_answers());
}

TEST_F(Damage, ToACompressedSectionLeavesTheSymbols) {
  build("g++ -gz=zlib");
  EXPECT_THAT(probes_after(".debug_info", 40, 16)["probe_nested"],
              ElementsAre("shop::Cart::add(int) [corrupt compressed section]"));
}

TEST_F(Damage, ToACompressedSectionsSizeAllocatesNothing) {
  build("g++ -gz=zlib");
  EXPECT_THAT(probes_after(".debug_info", offsetof(Elf64_Chdr, ch_size), 4)["probe_nested"],
              ElementsAre(HasSubstr("[compressed section expands beyond the limit]")));
}

TEST_F(Damage, AnywhereStillGivesWellFormedFrames) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  for (const char* compiler : {"g++ -gdwarf-4", "clang++ -gdwarf-5"}) {
    build(compiler);
    const Address probe = symbols_of(workspace.path("full")).at("probe_nested");
    const size_t start = section(".comment").offset;
    for (int round = 0; round < 1500; ++round) {
      std::string damaged = contents;
      for (int count = 0; count < 12; ++count) {
        damaged[start + random() % (damaged.size() - start)] = static_cast<char>(random());
      }
      symbolize::Symbolizer symbolizer;
      bool has_ended = false;
      symbolizer.calls_at({.image = as_bytes(damaged)}, probe, [&](const symbolize::Call& frame) {
        ASSERT_FALSE(has_ended);
        has_ended = !frame.inlined;
        ASSERT_STREQ(frame.function.data(), std::string(frame.function).c_str());
        ASSERT_STREQ(frame.file.data(), std::string(frame.file).c_str());
        ASSERT_EQ(frame.problem.empty(), !frame.function.empty() && !frame.file.empty());
      });
      ASSERT_TRUE(has_ended);
    }
  }
}

}  // namespace
}  // namespace unspool::testing
