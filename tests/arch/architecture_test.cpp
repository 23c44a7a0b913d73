#include "arch/architecture.hpp"

#include <elf.h>
#include <gmock/gmock.h>

#include <array>
#include <initializer_list>
#include <numeric>
#include <string>
#include <tuple>
#include <vector>

#include "arch/registers.hpp"
#include "arch/x86_64/instruction.hpp"

namespace unspool::arch {
namespace {

using namespace ::testing;
using namespace std::string_literals;

/// Asks an architecture's table about code.
struct Code {
  const Architecture& architecture;
  std::string bytes;

  bool ends_with_call() const {
    const std::string padded = std::string(8, '\x90') + bytes;
    return architecture.ends_with_call(load<uint64_t>(&padded[padded.size() - 8]));
  }
  ReservedStack reserved() const { return architecture.reserved_stack(as_bytes(bytes)); }
  bool leaves(bool is_whole) const {
    return architecture.leaves_without_frame(as_bytes(bytes), is_whole);
  }
  Address returned(Address start) const {
    return architecture.returned_address(as_bytes(bytes), start);
  }
};

Code x86(const std::string& bytes) { return {*find_architecture(EM_X86_64), bytes}; }
Code a64(std::initializer_list<uint32_t> words) {
  return {*find_architecture(EM_AARCH64),
          {reinterpret_cast<const char*>(words.begin()), words.size() * 4}};
}

TEST(Architecture, IsFoundByMachineOrName) {
  EXPECT_THAT(find_architecture(EM_X86_64), Pointee(Field(&Architecture::name, "x86_64")));
  EXPECT_THAT(find_architecture("aarch64"), Pointee(Field(&Architecture::elf_machine, EM_AARCH64)));
  EXPECT_EQ(find_architecture(EM_386), nullptr);
  EXPECT_EQ(find_architecture("x86"), nullptr);
}

TEST(Architecture, RegistersAreInTheKernelsOrder) {
  const auto check = [](const Architecture& architecture, const std::vector<std::string>& fields) {
    std::array<uint64_t, 34> words{};
    std::iota(words.begin(), words.end(), 0);
    const Bytes status(reinterpret_cast<const uint8_t*>(words.data()), fields.size() * 8);
    const Registers registers = registers_from_status(architecture, status).value_or({});
    for (size_t index = 0; index < architecture.register_count; ++index)
      EXPECT_EQ(fields.at(registers[index]), architecture.register_names[index]);
    EXPECT_EQ(registers_from_status(architecture, status.subspan(1)).error().kind,
              ErrorKind::truncated);
  };
  check(*find_architecture(EM_X86_64),
        {"r15",    "r14", "r13", "r12",     "rbp",     "rbx", "r11",      "r10", "r9",
         "r8",     "rax", "rcx", "rdx",     "rsi",     "rdi", "orig_rax", "rip", "cs",
         "eflags", "rsp", "ss",  "fs_base", "gs_base", "ds",  "es",       "fs",  "gs"});
  std::vector<std::string> fields;
  for (int number = 0; number <= 30; ++number) fields.push_back('x' + std::to_string(number));
  fields.insert(fields.end(), {"sp", "pc", "pstate"});
  check(*find_architecture(EM_AARCH64), fields);
}

namespace intel {

const std::string call = "\xe8\0\1\0\0"s;           // call .+0x105
const std::string jump = "\xe9\0\1\0\0"s;           // jmp .+0x105
const std::string ret = "\xc3";                     // ret
const std::string halt = "\xf4";                    // hlt
const std::string argument = "\x48\x89\xdf";        // mov %rbx, %rdi
const std::string record = "\x55\x48\x89\xe5";      // push %rbp; mov %rsp, %rbp
const std::string small_step = "\x48\x83\xec\x18";  // sub $0x18, %rsp

TEST(X86Code, EndsWithCall) {
  EXPECT_TRUE(x86(call).ends_with_call());
  EXPECT_TRUE(x86("\x41\xff\xd3").ends_with_call());           // call *%r11
  EXPECT_TRUE(x86("\xff\x50\x08").ends_with_call());           // call *8(%rax)
  EXPECT_TRUE(x86("\xff\x14\x24").ends_with_call());           // call *(%rsp)
  EXPECT_TRUE(x86("\xff\x15\0\1\0\0"s).ends_with_call());      // call *0x100(%rip)
  EXPECT_TRUE(x86("\xff\x94\xd8\0\1\0\0"s).ends_with_call());  // call *0x100(%rax,%rbx,8)
  EXPECT_FALSE(x86("\xff\xe0").ends_with_call());              // jmp *%rax
  EXPECT_FALSE(x86("\xff\xd0\xc3").ends_with_call());          // call *%rax; ret
  EXPECT_FALSE(x86(jump).ends_with_call());
}

TEST(X86Code, ReservedStack) {
  const std::string down = "\x48\x81\xec\0\x20\0\0"s;             // sub $0x2000, %rsp
  const std::string up = "\x48\x81\xc4\0\x20\0\0"s;               // add $0x2000, %rsp
  const std::string gcc_bound = "\x4c\x8d\x9c\x24\0\0\xff\xff"s;  // lea -0x10000(%rsp), %r11
  const std::string clang_bound = "\x49\x81\xeb\0\0\1\0"s;        // sub $0x10000, %r11
  EXPECT_THAT(x86(record + down + small_step + down + up).reserved(), FieldsAre(0x4000, false));
  EXPECT_THAT(x86(gcc_bound).reserved(), FieldsAre(0x10000, false));
  EXPECT_THAT(x86(clang_bound).reserved(), FieldsAre(0x10000, false));
  EXPECT_THAT(x86("\x48\x29\xc4").reserved(), FieldsAre(0, true));  // sub %rax, %rsp
  EXPECT_THAT(x86(down.substr(0, 6)).reserved(), FieldsAre(0, false));
}

TEST(X86Code, LeavesWithoutFrame) {
  EXPECT_TRUE(x86(argument + call + halt).leaves(false));
  EXPECT_TRUE(x86(argument + call).leaves(true));
  EXPECT_FALSE(x86(argument + call).leaves(false));
  for (const std::string& start : {record, small_step, jump, call + ret, argument + halt})
    EXPECT_FALSE(x86(start + call + halt).leaves(true)) << PrintToString(start);
}

TEST(X86Code, ReturnedAddress) {
  const std::string pad = "\xf3\x0f\x1e\xfa";                // endbr64
  const std::string ahead = "\x48\x8d\x05\0\1\0\0"s;         // lea 0x100(%rip), %rax
  const std::string behind = "\x48\x8d\x05\0\xff\xff\xff"s;  // lea -0x100(%rip), %rax
  const std::string to_rcx = "\x48\x8d\x0d\0\1\0\0"s;        // lea 0x100(%rip), %rcx
  EXPECT_EQ(x86(ahead + ret).returned(0x4000), 0x4107U);
  EXPECT_EQ(x86(behind + ret).returned(0x4000), 0x3f07U);
  EXPECT_EQ(x86(pad + ahead + ret).returned(0x4000), 0x410bU);
  EXPECT_EQ(x86(pad + record + ahead + "\x5d" + ret).returned(0x4000), 0x410fU);
  for (const std::string& other : {ret + ahead, call + ahead + ret, jump + ahead + ret,
                                   ahead + "\x48\x8b\x00"s + ret, to_rcx + ret, ahead.substr(0, 6)})
    EXPECT_EQ(x86(other).returned(0x4000), 0U) << PrintToString(other);
}

TEST(X86Code, InstructionsAreDecodedWholeOrNotAtAll) {
  using Effect = x86_64::Instruction::Effect;
  const std::tuple<std::string, Effect, int64_t> cases[] = {
      {call, Effect::call, 0x100},
      {jump, Effect::jump, 0x100},
      {ret, Effect::ret, 0},
      {small_step, Effect::add_to_sp, -0x18},
      {"\x41\x54", Effect::add_to_sp, -8},                         // push %r12
      {"\x48\x89\xe5", Effect::fp_from_sp, 0},                     // mov %rsp, %rbp
      {"\x48\x83\xe4\xe0", Effect::mask_sp, -32},                  // and $-32, %rsp
      {"\x48\x8d\x65\xf0", Effect::sp_from_fp, -16},               // lea -16(%rbp), %rsp
      {"\x48\x89\x6c\x24\x08", Effect::store_fp, 8},               // mov %rbp, 8(%rsp)
      {"\x48\x8b\x6c\x24\x08", Effect::load_fp, 8},                // mov 8(%rsp), %rbp
      {"\xc9", Effect::leave, 0},                                  // leave
      {"\x75\xf0", Effect::branch, -16},                           // jne .-14
      {"\xff\x25\0\1\0\0"s, Effect::jump_through_pointer, 0x100},  // jmp *0x100(%rip)
      {"\xff\xd0", Effect::call_elsewhere, 0},                     // call *%rax
      {"\x0f\x0b", Effect::dead_end, 0},                           // ud2
      {"\x66\xc7\0\1\0"s, Effect::none, 0},                        // movw $1, (%rax)
      {"\xc5\xfe\x6f\0"s, Effect::none, 0},                        // vmovdqu (%rax), %ymm0
      {"\x62\xf1\xfe\x48\x6f\x40\1", Effect::none, 0},             // vmovdqu64 64(%rax), %zmm0
      // movabs $0x1122334455667788, %rax
      {"\x48\xb8\x88\x77\x66\x55\x44\x33\x22\x11", Effect::none, 0}};
  for (const auto& [bytes, effect, operand] : cases) {
    SCOPED_TRACE(PrintToString(bytes));
    EXPECT_THAT(x86_64::decode_instruction(as_bytes(bytes + call)),
                Optional(FieldsAre(bytes.size(), effect, operand)));
    EXPECT_FALSE(x86_64::decode_instruction(as_bytes(bytes).first(bytes.size() - 1)));
  }
}

}  // namespace intel

namespace arm {

constexpr uint32_t call = 0x94000040;         // bl .+0x100
constexpr uint32_t jump = 0x14000040;         // b .+0x100
constexpr uint32_t ret = 0xd65f03c0;          // ret
constexpr uint32_t push_record = 0xa9bf7bfd;  // stp x29, x30, [sp, #-16]!
constexpr uint32_t set_fp = 0x910003fd;       // mov x29, sp

TEST(AArch64Code, EndsWithCall) {
  EXPECT_TRUE(a64({call}).ends_with_call());
  EXPECT_TRUE(a64({0x97ffffc0}).ends_with_call());   // bl .-0x100
  EXPECT_TRUE(a64({0xd63f0020}).ends_with_call());   // blr x1
  EXPECT_TRUE(a64({0xd73f0822}).ends_with_call());   // blraa x1, x2
  EXPECT_TRUE(a64({0xd63f083f}).ends_with_call());   // blraaz x1
  EXPECT_FALSE(a64({0xd61f0020}).ends_with_call());  // br x1
  EXPECT_FALSE(a64({jump}).ends_with_call());
  EXPECT_FALSE(a64({call, ret}).ends_with_call());
}

TEST(AArch64Code, ReservedStack) {
  constexpr uint32_t down = 0xd1400bff;        // sub sp, sp, #2, lsl #12
  constexpr uint32_t up = 0x91400bff;          // add sp, sp, #2, lsl #12
  constexpr uint32_t small_step = 0xd10083ff;  // sub sp, sp, #0x20
  constexpr uint32_t bound = 0xd14043ec;       // sub x12, sp, #16, lsl #12
  EXPECT_THAT(a64({set_fp, down, small_step, down, up}).reserved(), FieldsAre(0x4000, false));
  EXPECT_THAT(a64({bound}).reserved(), FieldsAre(0x10000, false));
  EXPECT_THAT(a64({0xcb2063ff}).reserved(), FieldsAre(0, true));   // sub sp, sp, x0
  EXPECT_THAT(a64({0x9100001f}).reserved(), FieldsAre(0, true));   // mov sp, x0
  EXPECT_THAT(a64({0x910003bf}).reserved(), FieldsAre(0, false));  // mov sp, x29
}

TEST(AArch64Code, LeavesWithoutFrame) {
  constexpr uint32_t argument = 0xaa1303e0;  // mov x0, x19
  constexpr uint32_t test = 0xb4000040;      // cbz x0, .+8
  EXPECT_TRUE(a64({argument, call}).leaves(false));
  EXPECT_TRUE(a64({argument, test, jump}).leaves(true));
  EXPECT_FALSE(a64({argument, test, jump}).leaves(false));
  EXPECT_FALSE(a64({argument, jump}).leaves(true));
  EXPECT_FALSE(a64({push_record, set_fp, call}).leaves(true));
  EXPECT_FALSE(a64({ret, call}).leaves(true));
}

TEST(AArch64Code, ReturnedAddress) {
  constexpr uint32_t pad = 0xd503245f;     // bti c
  constexpr uint32_t sign = 0xd503233f;    // paciasp
  constexpr uint32_t ahead = 0xb0000020;   // adrp x0, .+0x5000
  constexpr uint32_t behind = 0xb0ffffe0;  // adrp x0, .-0x3000
  constexpr uint32_t to_x1 = 0xb0000021;   // adrp x1, .+0x5000
  constexpr uint32_t add = 0x91048c00;     // add x0, x0, #0x123
  EXPECT_EQ(a64({ahead, add, ret}).returned(0x400060), 0x405123U);
  EXPECT_EQ(a64({behind, add, ret}).returned(0x400060), 0x3fd123U);
  EXPECT_EQ(a64({sign, push_record, ahead, set_fp, add}).returned(0x400060), 0x405123U);
  // The page is that of the adrp, and not of the function's start.
  EXPECT_EQ(a64({pad, ahead, add, ret}).returned(0x400ffc), 0x406123U);
  EXPECT_EQ(a64({to_x1, add, ret}).returned(0x400060), 0U);
  EXPECT_EQ(a64({ret, ahead, add}).returned(0x400060), 0U);
  EXPECT_EQ(a64({0x14000040, ahead, add, ret}).returned(0x400060), 0U);  // b .+0x100
  EXPECT_EQ(a64({ahead}).returned(0x400060), 0U);
}

}  // namespace arm
}  // namespace
}  // namespace unspool::arch
