#include "unwind/walker.hpp"

#include <elf.h>
#include <gmock/gmock.h>

#include <array>
#include <map>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "dwarf/cfi_index.hpp"
#include "unwind/literal_memory.hpp"

namespace unspool::unwind {
namespace {

using Cfi = std::vector<uint8_t>;

// Functions of 0x100 bytes each, named after their frames. The last two have no tables.
constexpr Address on_sp = 0x1100;
constexpr Address leaf = 0x1200;
constexpr Address on_fp = 0x1300;
constexpr Address outermost = 0x1400;
constexpr Address damaged = 0x1500;
constexpr Address signing = 0x1600;
constexpr Address bare = 0x1700;
constexpr Address trampoline = 0x1800;
constexpr Address stack = 0x8000;

/// The parameter is the ELF machine.
class WalkerTest : public ::testing::TestWithParam<int>, public UnwindTables {
 protected:
  WalkerTest() {
    // nop
    for (Address pc = 0x1000; pc < 0x1900; pc += 4)
      memory.store(pc, is_x86 ? 0x90909090 : 0xd503201f);
    memory.store_bytes(trampoline, architecture.sigreturn_code);
    memory.store(stack, std::array<uint8_t, 0x800>{});
    const uint8_t link = architecture.return_address;
    const uint8_t fp = architecture.fp;
    const auto saved = [](uint8_t column) { return static_cast<uint8_t>(0x80 | column); };
    functions = {
        {leaf, {}},
        {on_sp, {0x0e, 32, saved(link), 1}},                    // def_cfa_offset, offset
        {on_fp, {0x0c, fp, 16, saved(fp), 2, saved(link), 1}},  // def_cfa, offset, offset
        {outermost, {0x07, link}},                              // undefined
        {damaged, {0x0b}},                             // restore_state, with none remembered
        {signing, {0x2d, 0x0e, 32, saved(link), 1}}};  // AARCH64_negate_ra_state, then as on_sp
  }
  ~WalkerTest() override { rules.release(); }

  Status find_row(Address address, FoundRow& found) override {
    ++lookups;
    const Address start = align_down(address, 0x100);
    if (!functions.contains(start)) return dwarf::no_fde;
    return found.assign({.cie = {.instructions = initial,
                                 .code_alignment = 1,
                                 .data_alignment = -8,
                                 .return_address_column = architecture.return_address},
                         .range = {start, start + 0x100},
                         .instructions = functions[start]},
                        address);
  }

  /// Puts a call just before `pc`.
  Address after_call(Address pc) {
    if (is_x86) memory.store(pc - 2, uint16_t{0xd0ff});  // call *%rax
    if (!is_x86) memory.store(pc - 4, 0xd63f0020);       // blr x1
    return pc;
  }

  Frame stopped_at(Address pc, Address fp = 0, Address link = 0) const {
    arch::Registers values{};
    values[architecture.return_address] = link;
    values[architecture.pc] = pc;
    values[architecture.sp] = stack;
    values[architecture.fp] = fp;
    return Frame::interrupted(architecture, values);
  }
  Frame returning_to(Address pc, Address fp = 0) {
    Frame frame = stopped_at(after_call(pc), fp);
    frame.pc_kind = AddressKind::return_address;
    return frame;
  }

  std::string walk_with(RuleCache* cached, Frame frame, size_t room) {
    static constexpr const char* kinds[] = {"", " interrupted", " uncalled"};
    std::ostringstream out;
    const Walker walker{architecture, memory, *this, cached, code_mask};
    const StopReason reason = walker.walk(frame, [&](const TraceEntry& entry) {
      out << std::hex << entry.address.value << kinds[static_cast<int>(entry.address.kind)]
          << (entry.guessed ? " guessed, " : ", ");
      return --room != 0;
    });
    return out.str() + describe(reason);
  }

  /// The frames and the reason in words, which a cold or a warm cache must not change.
  std::string walk(const Frame& frame, size_t room = 16) {
    std::string plain = walk_with(nullptr, frame, room);
    EXPECT_EQ(walk_with(&rules, frame, room), plain);
    EXPECT_EQ(walk_with(&rules, frame, room), plain);
    return plain;
  }

  void expect_end(const Frame& frame, StopReason reason) {
    SCOPED_TRACE(describe(reason));
    const auto state = [](const Frame& of) {
      return std::tuple(of.pc, of.sp, of.pc_kind, of.guessed, of.sp_is_estimate);
    };
    for (RuleCache* cached : {static_cast<RuleCache*>(nullptr), &rules, &rules}) {
      Frame after = frame;
      const Step step = Walker{architecture, memory, *this, cached}.step(after);
      EXPECT_STREQ(describe(step.reason()), describe(reason));
      EXPECT_EQ(state(after), state(frame));
      for (size_t slot = 0; slot < architecture.register_count; ++slot) {
        EXPECT_EQ(after.registers[slot].kind, frame.registers[slot].kind) << slot;
        EXPECT_EQ(after.registers[slot].word, frame.registers[slot].word) << slot;
      }
    }
  }

  const bool is_x86 = GetParam() == EM_X86_64;
  const arch::Architecture& architecture = *arch::find_architecture(GetParam());
  /// A call pushes the return address on x86-64, and leaves it in x30 on AArch64.
  const Cfi initial = is_x86 ? Cfi{0x0c, 7, 8, 0x90, 1} : Cfi{0x0c, 31, 0};
  uint64_t code_mask = architecture.default_code_mask;
  std::map<Address, Cfi> functions;
  size_t lookups = 0;
  testing::LiteralMemory memory;
  RuleCache rules;
};
using AArch64WalkerTest = WalkerTest;

INSTANTIATE_TEST_SUITE_P(, WalkerTest, ::testing::Values(EM_X86_64, EM_AARCH64));
INSTANTIATE_TEST_SUITE_P(, AArch64WalkerTest, ::testing::Values(EM_AARCH64));

TEST_P(WalkerTest, FollowsFramesOnSpAndOnFp) {
  memory.store(stack + 24, after_call(on_fp + 0x10));
  memory.store(stack + 0x100, std::array{stack + 0x200, after_call(on_fp + 0x20)});
  memory.store(stack + 0x200, std::array{Address{0}, after_call(on_sp + 0x20)});
  memory.store(stack + 0x210 + 24, after_call(outermost + 0x10));
  const Frame frame = stopped_at(on_sp + 0x10, stack + 0x100);
  EXPECT_EQ(walk(frame), "1110 interrupted, 1310, 1320, 1120, 1410, end of stack");
  lookups = 0;
  EXPECT_EQ(walk_with(&rules, frame, 3), "1110 interrupted, 1310, 1320, no room for more frames");
  EXPECT_EQ(lookups, 0U);
}

TEST_P(WalkerTest, OneAddressEndsOneFunctionAndStartsTheNext) {
  static_assert(leaf == on_sp + 0x100);
  memory.store(stack + 24, after_call(outermost + 0x10));
  EXPECT_EQ(walk(returning_to(leaf)), "1200, 1410, end of stack");
  const Address caller = after_call(outermost + 0x20);
  if (is_x86) memory.store(stack, caller);
  EXPECT_EQ(walk(stopped_at(leaf, 0, caller)), "1200 interrupted, 1420, end of stack");
}

TEST_P(WalkerTest, CrossesASignalFrame) {
  // The kernel's rt_sigframe has sp and then pc here, and on AArch64 x30 before them.
  const Address saved_sp = stack + 32 + (is_x86 ? 160 : 560);
  const Address caller = after_call(on_sp + 0x20);
  memory.store(stack + 24, trampoline);
  memory.store(saved_sp, std::array{stack + 0x400, leaf});
  memory.store(is_x86 ? stack + 0x400 : saved_sp - 8, caller);
  memory.store(stack + 0x400 + (is_x86 ? 32 : 24), after_call(outermost + 0x10));
  EXPECT_EQ(walk(returning_to(on_sp + 0x10)),
            "1110, 1800 uncalled, 1200 interrupted, 1120, 1410, end of stack");
}

TEST_P(WalkerTest, GuessesFromTheFramePointerWithoutTables) {
  memory.store(stack + 0x100, std::array{stack + 0x200, after_call(on_fp + 0x10)});
  memory.store(stack + 0x208, after_call(outermost + 0x10));
  const Frame frame = returning_to(bare + 0x10, stack + 0x100);
  EXPECT_EQ(walk(frame), "1710, 1310 guessed, 1410, end of stack");
  // No call comes before this address, so the two words are no frame record.
  memory.store(stack + 0x108, on_fp + 0x40);
  EXPECT_EQ(walk(frame), "1710, no unwind information");
}

TEST_P(WalkerTest, AnEndHasItsReasonAndLeavesTheFrameAlone) {
  expect_end(returning_to(outermost + 0x10), StopReason::end_of_stack);
  expect_end(returning_to(on_sp + 0x10), StopReason::end_of_stack);  // Its return address is 0.
  expect_end(returning_to(bare + 0x10), StopReason::no_unwind_info);
  expect_end(returning_to(damaged + 0x10), StopReason::bad_unwind_info);
  expect_end(returning_to(on_fp + 0x10, 0x7000'0000), StopReason::unreadable_memory);

  Frame wild = returning_to(bare + 0x10);
  wild.pc = 0x4141'4141;
  expect_end(wild, StopReason::bad_return_address);

  // The record ends where this frame starts, so the caller would be no further up.
  memory.store(stack - 16, std::array{stack - 16, after_call(on_fp + 0x10)});
  expect_end(returning_to(on_fp + 0x10, stack - 16), StopReason::corrupt_stack);
}

TEST_P(AArch64WalkerTest, OnlyAnInterruptedFrameHasALinkRegister) {
  Frame frame = stopped_at(after_call(leaf + 0x10), 0, after_call(outermost + 0x10));
  EXPECT_EQ(walk(frame), "1210 interrupted, 1410, end of stack");
  frame.pc_kind = AddressKind::return_address;
  expect_end(frame, StopReason::bad_unwind_info);
}

TEST_P(AArch64WalkerTest, SignaturesAreCleared) {
  constexpr uint64_t signature = 0x002b'0000'0000'0000;
  memory.store(stack + 24, after_call(bare + 0x10) | signature);
  memory.store(stack + 0x108, after_call(outermost + 0x10) | signature);
  const Frame frame = stopped_at(leaf + 8, stack + 0x100, after_call(signing + 0x10) | signature);
  const std::string expected = "1208 interrupted, 1610, 1710, 1410 guessed, end of stack";
  EXPECT_EQ(walk(frame), expected);

  // A kernel with 39-bit addresses signs with more bits.
  code_mask = (uint64_t{1} << 39) - 1;
  memory.store(stack + 24, (bare + 0x10) | 0x002b'7f80'0000'0000);
  EXPECT_EQ(walk(frame), expected);
}

}  // namespace
}  // namespace unspool::unwind
