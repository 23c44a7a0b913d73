#pragma once

#include <optional>
#include <vector>

#include "symbolize/binary.hpp"

namespace unspool::tools {

/// `either` is for a frame that a signal may have interrupted.
enum class AddressKind : uint8_t { instruction, return_address, either };

/// Where a frame is.
struct Place {
  symbolize::Binary* binary = nullptr;
  FileAddress address = 0;
  AddressKind kind = AddressKind::instruction;
};

/// Nothing if the binary's code shows that no frame of that kind can be there.
std::optional<Place> checked(Place place);

/// What the frames of a stack trace have shown so far.
class LogTrace {
 public:
  /// What the address of the next frame is, if it is in this binary.
  AddressKind next_kind(symbolize::Binary& binary, Address address) const;

  // One of these follows each frame.
  void add(const Place& place);
  /// `module` and `symbol` are empty if the log does not give them.
  void add_unplaced(Address address, std::string_view module, std::string_view symbol);
  void add_unseen() { last_ = Last::call; }

  /// Once a frame has shown a binary to be another build, the ones that fit do so by chance.
  void refuse(const symbolize::Binary& binary);
  bool has_refused(const symbolize::Binary& binary) const;

 private:
  enum class Last : uint8_t { none, call, trampoline, unknown, unknown_and_aligned };

  Last last_ = Last::none;
  std::vector<const symbolize::Binary*> refused_;
};

}  // namespace unspool::tools
