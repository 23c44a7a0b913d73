#pragma once

#include <span>

#include "base/address.hpp"
#include "base/bytes.hpp"

namespace unspool::process {

/// Loads a word that belongs to someone else, such as a stack slot, unseen by sanitizers.
__attribute__((no_sanitize("address", "thread"))) inline uint64_t peek(Address address) {
  using UnalignedWord [[gnu::aligned(1), gnu::may_alias]] = uint64_t;
  return *reinterpret_cast<const UnalignedWord*>(address);
}

/// The memory of the process being walked. An implementation may open a window onto the part
/// that it holds, such as a stack, and words in there are then read without a call.
class Memory {
 public:
  /// Copies all the bytes, or returns false. Never faults.
  [[nodiscard]] virtual bool read(Address address, std::span<uint8_t> out) = 0;

  /// Copies as much as can be read from `address` on, never from a window that may be stale, and
  /// returns how much.
  virtual size_t fetch(Address address, std::span<uint8_t> out);

  /// Some of the process's bytes, and where they are to go.
  struct Piece {
    Address address;
    std::span<uint8_t> out;
  };
  /// Fetches many at once. Returns how many, from the first on, have been copied whole.
  virtual size_t fetch_pieces(std::span<const Piece> pieces);

  /// Whether a read may run a user's code.
  virtual bool runs_callbacks() const { return false; }

  [[nodiscard]] bool read_word(Address address, uint64_t& word) {
    if (window_.contains(address, sizeof word)) [[likely]] {
      word = peek(address + window_shift_);
      return true;
    }
    return read_into(address, word);
  }

  /// Copies a plain value.
  template <class T>
  [[nodiscard]] bool read_into(Address address, T& value) {
    return read(address, {reinterpret_cast<uint8_t*>(&value), sizeof value});
  }

  /// The terminated text at `address`, copied with its terminator; empty if it does not fit.
  std::string_view read_text(Address address, std::span<char> buffer);

  AddressRange window() const { return window_; }

 protected:
  ~Memory() = default;

  /// Opens the window. `bytes` are the process's from `address` on, and must stay valid until the
  /// next call.
  void set_window(Address address, Bytes bytes) {
    window_ = {address, address + bytes.size()};
    window_shift_ = to_address(bytes.data()) - address;
  }

 private:
  AddressRange window_;
  uint64_t window_shift_ = 0;
};

}  // namespace unspool::process
