#include <gmock/gmock.h>

#include <sstream>
#include <vector>

#include "arch/host.hpp"
#include "base/mapped_file.hpp"
#include "dwarf/cfi_row.hpp"
#include "process/local/local_modules.hpp"
#include "support/process.hpp"
#include "support/workspace.hpp"
#include "unwind/tables/file_tables.hpp"

namespace unspool::dwarf {
namespace {

using Program = std::vector<uint8_t>;

/// A function at 0x1000 whose CIE says: cfa = r7 + 8, r16 at cfa - 8.
Result<Row> row_at(uint64_t pc, const Program& program) {
  static constexpr uint8_t initial[] = {0x0c, 7, 8, 0x90, 1};
  const Fde fde{.cie = {.instructions = initial,
                        .code_alignment = 1,
                        .data_alignment = -8,
                        .return_address_column = 16},
                .range = {0x1000, 0x200000},
                .instructions = program};
  Row row;
  UNSPOOL_CHECK(find_row(fde, pc, row));
  return row;
}

TEST(CfiRow, EveryWayToAdvanceBoundsTheRow) {
  const Program program{0x41, 0x0e, 16,   0x02, 0x10, 0x0e, 24, 0x03, 0,    1,
                        0x0e, 32,   0x04, 0,    0,    1,    0,  0x0e, 40,   0x01,
                        0,    0,    0x10, 0,    0,    0,    0,  0,    0x13, 0x7a};
  const std::pair<AddressRange, int64_t> expected[] = {
      {{0x1000, 0x1001}, 8},   {{0x1001, 0x1011}, 16},    {{0x1011, 0x1111}, 24},
      {{0x1111, 0x11111}, 32}, {{0x11111, 0x100000}, 40}, {{0x100000, 0x200000}, 48}};
  for (const auto& [range, offset] : expected) {
    for (const uint64_t pc : {range.start, range.end - 1}) {
      EXPECT_EQ(row_at(pc, program)->range, range);
      EXPECT_EQ(row_at(pc, program)->cfa_offset, offset);
    }
  }
}

TEST(CfiRow, EachWayToTellOfASignedReturnAddressIsPassedOver) {
  // The operands of the first would make sense as instructions too.
  for (Program program : {Program{0x2b, 0x02, 0xc4, 0x7f}, Program{0x2c}, Program{0x2d}}) {
    program.insert(program.end(), {0x0e, 32});
    const Result<Row> row = row_at(0x1000, program);
    ASSERT_TRUE(row);
    EXPECT_EQ(row->cfa_offset, 32);
  }
  EXPECT_FALSE(row_at(0x1000, {0x2b, 0x02}));
}

TEST(CfiRow, EveryRegisterRuleIsDecoded) {
  const std::tuple<Program, RuleKind, int32_t> cases[] = {
      {{0x83, 2}, RuleKind::offset, -16},
      {{0x05, 3, 2}, RuleKind::offset, -16},
      {{0x11, 3, 0x7e}, RuleKind::offset, 16},
      {{0x2f, 3, 2}, RuleKind::offset, 16},
      {{0x14, 3, 2}, RuleKind::val_offset, -16},
      {{0x15, 3, 0x7e}, RuleKind::val_offset, 16},
      {{0x07, 3}, RuleKind::undefined, 0},
      {{0x83, 2, 0x08, 3}, RuleKind::same_value, 0},
      {{0x09, 3, 5}, RuleKind::in_register, 5},
      {{0x83, 2, 0xc3}, RuleKind::same_value, 0},
      {{0x10, 3, 1, 0x30}, RuleKind::expression, 2},
      {{0x16, 3, 1, 0x30}, RuleKind::val_expression, 2}};
  for (const auto& [program, kind, operand] : cases) {
    const Row row = *row_at(0x1000, program);
    EXPECT_EQ(row.kinds[3], kind) << int{program[0]};
    EXPECT_EQ(row.operands[3], operand) << int{program[0]};
  }
  EXPECT_EQ(row_at(0x1000, {0x07, 16, 0x06, 16})->operands[16], -8);
}

TEST(CfiRow, RememberedStatesNest) {
  const Program program{0x0a, 0x0e, 16, 0x41, 0x0a, 0x0e, 24, 0x2e, 32, 0x41, 0x0b, 0x41, 0x0b};
  const int64_t expected[] = {16, 24, 16, 8};
  for (uint64_t index = 0; index < 4; ++index) {
    EXPECT_EQ(row_at(0x1000 + index, program)->cfa_offset, expected[index]);
  }
  EXPECT_EQ(row_at(0x1003, program)->arguments_size, 32U);
}

TEST(CfiRow, BadProgramsAreErrors) {
  EXPECT_EQ(row_at(0x1000, {0x0b}).error().kind, ErrorKind::malformed);
  EXPECT_EQ(row_at(0x1000, {0x3f}).error().kind, ErrorKind::malformed);
  EXPECT_EQ(row_at(0x1000, {0x0f, 9, 0x30}).error().kind, ErrorKind::malformed);
  EXPECT_EQ(row_at(0x1000, Program(65, 0x0a)).error().kind, ErrorKind::too_large);
}

TEST(CfiEntry, AnUnknownVersionIsNamed) {
  const uint8_t cie[] = {9, 0, 0, 0, 0, 0, 0, 0, 2, 0, 1, 0x78, 16};
  EXPECT_EQ(parse_cie(cie, 0, FrameFormat::eh_frame).error().kind, ErrorKind::bad_version);
  const uint8_t header[] = {2, 0xff, 0xff, 0xff};
  EXPECT_EQ(parse_eh_frame_header(header, 0).error().kind, ErrorKind::bad_version);
}

TEST(CfiRow, EveryCfaOfTheCLibraryEqualsReadelfs) {
  const std::string path(process::find_local_module(to_address(stdout))->path);
  const MappedFile file = std::move(*MappedFile::open(path.c_str()));
  ScopedArena arena;
  const auto tables = unwind::FileTables::load(*elf::Image::parse(file.bytes()), arena);
  ASSERT_TRUE(tables);

  // Under emulation the path is the guest's.
  testing::Workspace workspace;
  testing::write_file(workspace.path("libc"), std::string(as_text(file.bytes())));
  size_t compared = 0;
  uint64_t function_end = 0;
  for (const std::string& line :
       testing::lines_of(testing::run({"readelf", "-wNF", workspace.path("libc")}).out)) {
    if (line.find(" CIE") != std::string::npos) function_end = 0;
    if (const size_t dots = line.find(".."); dots != std::string::npos) {
      function_end = std::stoull(line.substr(dots + 2), nullptr, 16);
    }
    if (line.find(' ') != 16) continue;
    uint64_t pc = 0;
    std::string cfa;
    std::istringstream(line) >> std::hex >> pc >> cfa;
    if (pc >= function_end) continue;

    Row row;
    const Result<Fde> fde = tables->find(pc);
    ASSERT_TRUE(fde && find_row(*fde, pc, row)) << line;
    const std::string expected = row.cfa_is_expression
                                     ? "exp"
                                     : std::string(arch::host.register_names.at(row.cfa_column)) +
                                           (row.cfa_offset < 0 ? "" : "+") +
                                           std::to_string(row.cfa_offset);
    ASSERT_EQ(cfa, expected) << line;
    ++compared;
  }
  EXPECT_GT(compared, 10'000U);
}

}  // namespace
}  // namespace unspool::dwarf
