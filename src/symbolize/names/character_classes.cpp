// The one thing that the Rust demangler needs from the rest of libiberty. The demanglers' licences
// allow any linking and the rest's does not, so cmake/Codecs.cmake points them at this table.

#include "symbolize/names/character_classes.hpp"

namespace unspool::symbolize {
namespace {

constexpr uint16_t classes_of(unsigned letter) {
  const bool is_digit = letter - '0' < 10;
  const unsigned place_in_alphabet = (letter | 0x20) - 'a';
  uint16_t classes = is_digit ? digit_class : 0;
  if (place_in_alphabet < 26) classes = letter >= 'a' ? lower_class : upper_class;
  return is_digit || place_in_alphabet < 6 ? classes | hex_digit_class : classes;
}

}  // namespace

constinit const std::array<uint16_t, 256> character_classes = [] {
  std::array<uint16_t, 256> table{};
  for (unsigned letter = 0; letter < table.size(); ++letter) table[letter] = classes_of(letter);
  return table;
}();

}  // namespace unspool::symbolize
