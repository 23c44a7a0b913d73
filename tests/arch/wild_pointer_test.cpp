#include <gmock/gmock.h>

#include <sstream>

#include "arch/registers.hpp"

namespace unspool::arch {
namespace {

constexpr Address wild = 0x7878787878787878;

/// With `value` in one register, 0x1000 in the others, and a wild pointer in memory at 0x1000.
std::string found(std::string_view machine, const std::vector<uint8_t>& code, std::string_view name,
                  uint64_t value = wild, std::optional<Address> fault = {}) {
  const Architecture& architecture = *find_architecture(machine);
  Registers registers;
  for (size_t index = 0; index < architecture.register_count; ++index)
    registers[index] = architecture.register_names[index] == name ? value : 0x1000;
  const std::optional<WildPointer> pointer =
      architecture.find_wild_pointer(code, registers, fault, [](Address address, uint64_t& word) {
        word = wild + 1;
        return address == 0x1000;
      });
  if (!pointer) return "none";
  return (std::ostringstream() << pointer->holder << ":" << std::hex << pointer->value).str();
}

TEST(WildPointer, IsTheOneThatTheInstructionUses) {
  const struct {
    std::vector<uint8_t> code;
    const char* holder;
  } cases[] = {{{0x48, 0x8b, 0x47, 0x08}, "rdi"},              // mov 8(%rdi), %rax
               {{0x41, 0x89, 0x04, 0x24}, "r12"},              // mov %eax, (%r12)
               {{0x42, 0x8a, 0x04, 0x08}, "r9"},               // mov (%rax,%r9), %al
               {{0xc5, 0xfd, 0x74, 0x0f}, "rdi"},              // vpcmpeqb (%rdi), ...
               {{0xc4, 0xc1, 0x7e, 0x6f, 0x00}, "r8"},         // vmovdqu (%r8), %ymm0
               {{0x62, 0xe1, 0xfe, 0x28, 0x6f, 0x06}, "rsi"},  // vmovdqu64 (%rsi), %ymm16
               {{0xf3, 0xa4}, "rdi"},                          // rep movsb
               {{0xf3, 0xa4}, "rsi"},
               {{0x41, 0xff, 0xd3}, "r11"},  // call *%r11
               {{0xff, 0x50, 0x10}, "rax"},  // call *16(%rax)
               {{0xc9}, "rbp"}};             // leave
  for (const auto& [code, holder] : cases) {
    EXPECT_EQ(found("x86_64", code, holder), std::string(holder) + ":7878787878787878");
    EXPECT_EQ(found("x86_64", code, "r15"), "none");
  }
}

TEST(WildPointer, MayBeLoadedOrComputed) {
  EXPECT_EQ(found("x86_64", {0xc3}, ""), ":7878787878787879");
  EXPECT_EQ(found("x86_64", {0xff, 0x10}, ""), ":7878787878787879");
  EXPECT_EQ(found("x86_64", {0x48, 0x8b, 0x04, 0xc8}, "rcx", uint64_t{1} << 50), ":20000000001000");
  EXPECT_EQ(found("x86_64", {0x0f, 0x28, 0x07}, "rdi", 0x1001), "none");  // A misaligned movaps.
  EXPECT_EQ(found("x86_64", {0x48, 0x8b}, "rax"), "none");
}

TEST(WildPointer, OnAarch64GetsBackItsTopByte) {
  const std::vector<uint8_t> load{0x60, 0x04, 0x40, 0xf9};  // ldr x0, [x3, 8]
  EXPECT_EQ(found("aarch64", load, "x3", wild, 0x0078787878787880), "x3:7878787878787878");
  EXPECT_EQ(found("aarch64", load, "x4", wild, 0x1008), "none");
  // A tagged pointer is a good one.
  EXPECT_EQ(found("aarch64", load, "x3", 0xb400'ffff'0000'1000, 0xffff'0000'1008), "none");
}

}  // namespace
}  // namespace unspool::arch
