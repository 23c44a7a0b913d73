#include "process/memory.hpp"

#include <algorithm>

#include "base/system.hpp"

namespace unspool::process {

size_t Memory::fetch(Address address, std::span<uint8_t> out) {
  size_t count = 0;
  while (count < out.size()) {
    const size_t rest_of_page = sys::min_page_size - (address + count) % sys::min_page_size;
    const size_t piece = std::min(rest_of_page, out.size() - count);
    if (!read(address + count, out.subspan(count, piece))) break;
    count += piece;
  }
  return count;
}

size_t Memory::fetch_pieces(std::span<const Piece> pieces) {
  const auto is_whole = [this](const Piece& piece) {
    return fetch(piece.address, piece.out) == piece.out.size();
  };
  return static_cast<size_t>(std::ranges::find_if_not(pieces, is_whole) - pieces.begin());
}

std::string_view Memory::read_text(Address address, std::span<char> buffer) {
  for (size_t length = 0; length < buffer.size() && read_into(address + length, buffer[length]);
       ++length) {
    if (buffer[length] == '\0') return {buffer.data(), length};
  }
  return {};
}

}  // namespace unspool::process
