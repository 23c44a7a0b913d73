#include "base/real_text.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace unspool {
namespace {

__extension__ using Wide = unsigned __int128;

/// A whole number that can be as large as 2 to the power of any format's exponent.
class BigNumber {
 public:
  BigNumber(Wide value, int shift) : size_(static_cast<size_t>(shift / 32)) {
    std::fill_n(words_, size_, 0);
    for (; value != 0; value >>= 32) words_[size_++] = static_cast<uint32_t>(value);
    multiply(uint32_t{1} << shift % 32);
  }

  void multiply(uint32_t factor) {
    uint64_t carry = 0;
    for (uint32_t& word : std::span(words_, size_)) {
      carry += uint64_t{word} * factor;
      word = static_cast<uint32_t>(carry);
      carry >>= 32;
    }
    if (carry != 0) words_[size_++] = static_cast<uint32_t>(carry);
  }

  /// `other` must not be larger.
  void subtract(const BigNumber& other) {
    int64_t borrow = 0;
    for (size_t index = 0; index < size_; ++index) {
      borrow += int64_t{words_[index]} - other.word(index);
      words_[index] = static_cast<uint32_t>(borrow);
      borrow >>= 32;
    }
  }

  /// The sign of this + `other` * `times` - `limit`.
  int compare(const BigNumber& limit, const BigNumber& other, int times) const {
    int64_t carry = 0;
    bool has_rest = false;
    for (size_t index = 0; index < std::max({size_, limit.size_, other.size_}); ++index) {
      carry += word(index) + other.word(index) * times - limit.word(index);
      has_rest |= static_cast<uint32_t>(carry) != 0;
      carry >>= 32;
    }
    return carry < 0 ? -1 : carry > 0 || has_rest ? 1 : 0;
  }
  int compare(const BigNumber& limit) const { return compare(limit, limit, 0); }

 private:
  int64_t word(size_t index) const { return index < size_ ? words_[index] : 0; }

  size_t size_;
  uint32_t words_[528];
};

/// Finds the digits of `mantissa` times 2 to the `exponent`, and returns how many of them come
/// before the point. It yields digits until they are nearer to this number than to
/// its neighbours, of which the lower is half as far at a power of two.
int find_digits(Wide mantissa, int exponent, bool is_power_of_two, Writer& digits) {
  const int up = std::max(exponent, 0);
  // The number is `rest` / `unit`, and `margin` is half the way to the lower neighbour.
  BigNumber rest(mantissa * 4, up);
  BigNumber unit(4, up - exponent);
  BigNumber margin(is_power_of_two ? 1 : 2, up);
  const int upper_margins = is_power_of_two ? 2 : 1;
  // A tie is rounded to the even mantissa.
  const int tie = mantissa % 2 == 0 ? 0 : 1;
  const auto may_round_up = [&] { return rest.compare(unit, margin, upper_margins) >= tie; };

  int point = 1;
  for (; may_round_up(); ++point) unit.multiply(10);
  for (bool has_begun = false;;) {
    rest.multiply(10);
    margin.multiply(10);
    char digit = '0';
    for (; rest.compare(unit) >= 0; ++digit) rest.subtract(unit);
    const bool may_end = rest.compare(margin) <= -tie;
    const int past_half = rest.compare(unit, rest, 1);
    const bool is_up =
        may_round_up() && (!may_end || past_half > 0 || (past_half == 0 && digit % 2 != 0));
    if (is_up) ++digit;
    has_begun |= digit != '0';
    if (!has_begun) {
      --point;
      continue;
    }
    digits.character(digit);
    if (may_end || is_up) return point - 1;
  }
}

void print_digits(Writer& out, std::string_view digits, int point) {
  constexpr std::string_view zeros = "0000000000000000";
  if (point <= -4 || point > std::ssize(zeros)) {
    out.character(digits[0]).text(digits.size() > 1 ? "." : "").text(drop_chars(digits, 1));
    out.text(point > 0 ? "e+" : "e").signed_decimal(point - 1);
  } else if (point <= 0) {
    out.text("0.").text(first_chars(zeros, static_cast<size_t>(-point))).text(digits);
  } else if (const auto whole = static_cast<size_t>(point); whole >= digits.size()) {
    out.text(digits).text(first_chars(zeros, whole - digits.size()));
  } else {
    out.text(first_chars(digits, whole)).character('.').text(drop_chars(digits, whole));
  }
}

}  // namespace

void print_real(Writer& out, Bytes bytes, RealFormat format) {
  Wide bits = 0;
  std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
  const Wide leading_bit = Wide{1} << format.fraction_bits;
  const Wide fraction = bits & (leading_bit - 1);
  bits >>= format.fraction_bits + (format.stores_leading_bit ? 1 : 0);
  const int highest = (1 << format.exponent_bits) - 1;
  const int stored = static_cast<int>(bits & static_cast<Wide>(highest));
  if ((bits >> format.exponent_bits & 1) != 0) out.character('-');
  if (stored == highest || (stored == 0 && fraction == 0)) {
    out.text(stored == 0 ? "0" : fraction == 0 ? "inf" : "nan");
    return;
  }
  FixedString<48> digits;
  const int point = find_digits(stored == 0 ? fraction : fraction | leading_bit,
                                std::max(stored, 1) - highest / 2 - format.fraction_bits,
                                fraction == 0 && stored > 1, digits);
  print_digits(out, digits.view(), point);
}

}  // namespace unspool
