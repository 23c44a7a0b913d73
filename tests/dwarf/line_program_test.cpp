// Instructions and header forms that today's compilers seldom write.

#include "dwarf/line_program.hpp"

#include <gmock/gmock.h>

namespace unspool::dwarf {
namespace {

using ::testing::ElementsAre;
using Data = std::vector<uint8_t>;

class LinePrograms : public ::testing::Test {
 protected:
  /// A DWARF 3 table with 4-byte instructions and an unknown opcode 10 of two operands.
  Result<LineProgram> parse(const Data& instructions, uint8_t line_range = 14) {
    const Data header = {4, 1, 0xfb, line_range, 11,  0,   1, 1,   1, 1, 0, 0, 0,
                         1, 2, 's',  'u',        'b', 0,   0, 'a', 0, 0, 0, 0, 'b',
                         0, 1, 0,    0,          '/', 'c', 0, 1,   0, 0, 0};
    const auto size = static_cast<uint8_t>(header.size());
    data = {static_cast<uint8_t>(6 + size + instructions.size()), 0, 0, 0, 3, 0, size, 0, 0, 0};
    data.insert(data.end(), header.begin(), header.end());
    data.insert(data.end(), instructions.begin(), instructions.end());
    sections.line = data;
    return LineProgram::parse(unit, 0, arena);
  }

  static std::vector<LineRow> rows_from(const LineProgram& program, LineRow start = {}) {
    std::vector<LineRow> rows;
    EXPECT_TRUE(program.run(start, [&](const LineRow& row) {
      rows.push_back(row);
      return true;
    }));
    return rows;
  }

  static auto row(FileAddress address, uint32_t line, uint32_t discriminator = 0) {
    using ::testing::Field;
    return AllOf(Field(&LineRow::address, address), Field(&LineRow::line, line),
                 Field(&LineRow::discriminator, discriminator));
  }

  Data data;
  DebugSections sections;
  Unit unit{.sections = &sections, .directory = "/build"};
  ScopedArena arena;
};

TEST_F(LinePrograms, RunEveryInstructionAndResumeFromAnyRow) {
  const auto program = parse({
      0,  5,    2, 0, 1, 0, 0,  // set_address 0x100
      0,  2,    4, 7,           // set_discriminator 7
      1,                        // copy
      10, 0x81, 1, 5,           // the unknown opcode
      0,  3,    9, 1, 1,        // an unknown extended opcode
      9,  6,    0,              // fixed_advance_pc 6, which is not scaled
      32,                       // one instruction and two lines on
      8,                        // const_add_pc: 17 instructions
      3,  0x7f,                 // advance_line -1
      0,  1,    1,              // end_sequence
      1,                        // copy
  });
  ASSERT_TRUE(program);
  const std::vector<LineRow> rows = rows_from(*program);
  ASSERT_THAT(rows, ElementsAre(row(0x100, 1, 7), row(0x10a, 3), row(0x14e, 2), row(0, 1)));
  EXPECT_THAT(rows_from(*program, rows[0]), ElementsAre(row(0x10a, 3), row(0x14e, 2), row(0, 1)));
}

TEST_F(LinePrograms, DivideExactlyByEveryLineRange) {
  for (unsigned range = 1; range <= 255; ++range) {
    for (unsigned opcode = 11; opcode <= 255; ++opcode) {
      const auto program = parse({static_cast<uint8_t>(opcode)}, static_cast<uint8_t>(range));
      ASSERT_EQ(rows_from(*program).at(0).address, (opcode - 11) / range * 4);
    }
  }
}

TEST_F(LinePrograms, GiveThePartsOfPaths) {
  const auto program = parse({});
  const auto parts = [&](uint64_t file) {
    const SourcePath path = program->path(file);
    return std::vector{path.unit_directory, path.directory, path.name};
  };
  EXPECT_THAT(parts(1), ElementsAre("/build", "", "a"));
  EXPECT_THAT(parts(2), ElementsAre("/build", "sub", "b"));
  EXPECT_THAT(parts(3), ElementsAre("", "", "/c"));
  EXPECT_EQ(program->path(0).name, "");
  EXPECT_EQ(program->path(4).name, "");
}

TEST_F(LinePrograms, ReportDamage) {
  EXPECT_FALSE(parse({}, 0));
  EXPECT_FALSE(parse({0, 9, 2, 0})->run({}, [](const LineRow&) { return true; }));
}

}  // namespace
}  // namespace unspool::dwarf
