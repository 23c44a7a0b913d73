#pragma once

#include <optional>

#include "base/page_vector.hpp"
#include "process/memory.hpp"

namespace unspool::unwind {

/// An index of the object files that JITs list for debuggers, through GDB's JIT interface. It reads
/// only their section headers. As signal-safe as the memory; for one thread at a time.
class DebuggerList {
 public:
  static constexpr size_t max_objects = size_t{1} << 20;
  static constexpr size_t max_sections = size_t{1} << 24;

  /// Some code, and the object that describes it.
  struct Item {
    AddressRange code;
    AddressRange object;
    /// The list's entry for it.
    Address entry;
  };

  /// `descriptors` are the addresses of each `__jit_debug_descriptor`.
  void read(process::Memory& memory, std::span<const Address> descriptors);
  /// Whether their first words are as `read` saw them. A JIT notes its last change there.
  bool seems_current(process::Memory& memory, std::span<const Address> descriptors) const;

  /// Nothing if the object has left the list since. `code` takes in the adjoining sections.
  std::optional<Item> find(process::Memory& memory, Address address) const;

 private:
  void read_list(process::Memory& memory, Address descriptor);
  void add_sections(process::Memory& memory, Address entry, AddressRange object);

  /// In order of address.
  PageVector<Item> items_;
  uint64_t descriptors_hash_ = 0;
  size_t objects_left_ = 0;
  size_t sections_left_ = 0;
};

}  // namespace unspool::unwind
