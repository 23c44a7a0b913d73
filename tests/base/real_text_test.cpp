#include "base/real_text.hpp"

#include <gmock/gmock.h>

#include <charconv>
#include <cmath>
#include <random>

namespace unspool {
namespace {

template <class Real>
std::string text_of(Real value, RealFormat format) {
  FixedString<64> text;
  print_real(text, {reinterpret_cast<const uint8_t*>(&value), sizeof value}, format);
  return std::string(text.view());
}

std::string digits_of(std::string text) {
  text = text.substr(0, text.find('e'));
  std::erase_if(text, [](char letter) { return letter == '.' || letter == '-'; });
  text.erase(0, text.find_first_not_of('0'));
  return text.substr(0, text.find_last_not_of('0') + 1);
}

template <class Real>
void expect_shortest(Real value, RealFormat format) {
  if (!std::isfinite(value)) return;
  const std::string ours = text_of(value, format);
  char theirs[64];
  char* end = std::to_chars(theirs, std::end(theirs), value, std::chars_format::scientific).ptr;
  EXPECT_EQ(digits_of(ours), digits_of({theirs, end}));
  EXPECT_EQ(std::strtold(ours.c_str(), nullptr),
            std::strtold(std::string(theirs, end).c_str(), nullptr));
}

TEST(RealText, ReadsAsPeopleWriteNumbers) {
  const std::pair<double, const char*> cases[] = {
      {0.0, "0"},         {-0.0, "-0"},      {1, "1"},       {0.1, "0.1"},    {-19.75, "-19.75"},
      {1200, "1200"},     {1e-4, "0.0001"},  {1e-5, "1e-5"}, {1e16, "1e+16"}, {1e23, "1e+23"},
      {5e-324, "5e-324"}, {INFINITY, "inf"}, {NAN, "nan"}};
  for (const auto& [value, text] : cases) EXPECT_EQ(text_of(value, binary64), text);
  EXPECT_EQ(text_of(uint16_t{0x3e00}, binary16), "1.5");
  EXPECT_EQ(text_of(uint16_t{0xc020}, bfloat16), "-2.5");
}

TEST(RealText, HasTheDigitsOfTheStandardLibrary) {
  constexpr RealFormat widest =
      std::numeric_limits<long double>::digits == 64 ? x87_extended : binary128;
  std::mt19937_64 random(18);
  for (int round = 0; round < 2000; ++round) {
    expect_shortest(std::bit_cast<double>(random()), binary64);
    expect_shortest(std::bit_cast<float>(static_cast<uint32_t>(random())), binary32);
    expect_shortest(std::ldexp(1.0, round - 1000), binary64);
    expect_shortest(static_cast<long double>(random()) / static_cast<long double>(random()),
                    widest);
  }
  expect_shortest(std::numeric_limits<long double>::max(), widest);
  expect_shortest(std::numeric_limits<long double>::denorm_min(), widest);
}

}  // namespace
}  // namespace unspool
