#pragma once

#include "process/local/thread_stack.hpp"
#include "process/memory.hpp"

// Reading this process's memory without faulting. Everything here is thread-safe and signal-safe.

namespace unspool::process {

/// A *probe*: asks the kernel whether the page that holds `address` can be read.
bool is_readable(Address address);

/// This process's memory, for the length of one walk: the calling thread's stack is known to be
/// there, and any other page is probed before it is read. May be copied as bytes.
class LocalMemory : public Memory {
 public:
  LocalMemory() { set_stack(known_thread_stack()); }

  bool read(Address address, std::span<uint8_t> out) override;

  /// Moves the window so that it covers these bytes; false if they cannot be read.
  [[nodiscard]] bool reach(Address address, size_t size) {
    return window().contains(address, size) || move_window(address, size);
  }

  /// The part of a stack that is read without a probe: at first, of the thread's own.
  AddressRange stack() const { return stack_; }

 protected:
  void set_stack(AddressRange pages) {
    stack_ = pages;
    open(pages);
  }

  /// Some other memory that is read without a probe.
  void trust_range(AddressRange range) { other_ = range; }

 private:
  bool move_window(Address address, size_t size);
  void open(AddressRange range) {
    set_window(range.start, {to_pointer<const uint8_t>(range.start), range.size()});
  }

  AddressRange stack_;
  AddressRange other_;
};

}  // namespace unspool::process
