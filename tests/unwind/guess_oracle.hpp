#pragma once

#include <ostream>

#include "unwind/local_walk.hpp"

// Has the walker guess in x86-64 code that has unwind tables, and asks those whether it was right.

namespace unspool::unwind {

struct GuessTally {
  size_t right = 0;
  size_t declined = 0;
  size_t wrong = 0;
  /// The first few places.
  std::array<Address, 16> wrong_at{};
};

std::ostream& operator<<(std::ostream& stream, const GuessTally& tally);

/// Steps from `frame` with and without the tables. False if they give no caller. Signal-safe.
bool judge_guess(Frame& frame, GuessTally& tally);

/// Guesses at the instructions and return addresses of one in `rarity` of the functions in `code`.
/// The stack is made to mislead: every word is a return address, of a call to a function nearby.
GuessTally judge_functions(AddressRange code, unsigned rarity, unsigned seed);

}  // namespace unspool::unwind
