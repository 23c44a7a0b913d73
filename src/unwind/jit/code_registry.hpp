#pragma once

#include <atomic>

#include "base/lazy_pages.hpp"
#include "unwind/jit/registration.hpp"

namespace unspool::unwind {

/// Gives the address of libunwind's `RegistrationList`. The function is null unless the program was
/// loaded with a libunwind, ours or the original.
[[gnu::weak, gnu::visibility("default")]] Address registration_list() asm("_U_dyn_info_list_addr");

/// The code that JITs have registered in this process. It is the list that libunwind's tools read
/// from outside, followed by an index in memory of our own, which can be searched while the list
/// changes and without probing. libunwind.so.8 has the one instance; each copy of the engine finds
/// it by `find_local`.
class CodeRegistry {
 public:
  /// These register and unregister code. Only one of them may run at a time. Repeating either does
  /// nothing.
  void add(Registration& registration);
  void remove(Registration& registration);

  const RegistrationList& list() const { return list_; }

  /// `find_registration` for whichever libunwind the program was loaded with, if any.
  /// Lock-free, thread-safe and signal-safe.
  static Status find_local(process::Memory& memory, Address address, RegistrationVisitor visit);

  // These three are about the same list as `find_local`, and as safe.

  /// A number that differs after each change; 0 before the first.
  static uint64_t local_version() { return &registration_list == nullptr ? 0 : read_version(); }

  /// Visits the ranges that have changed between two versions. False if some are not known.
  static bool for_each_change(uint64_t from, uint64_t to, FunctionRef<void(AddressRange)> visit);

  /// Makes a new version in which anything may have changed.
  static void note_unknown_change();

 private:
  /// "unspool" and the number of this layout.
  static constexpr uint64_t our_layout = 0x026c6f6f70736e75;
  static constexpr uint32_t capacity = 1U << 18;

  /// The index's entry for one registration: its code, and where it is.
  struct Slot {
    std::atomic<Address> start;
    /// 0 while the slot is free.
    std::atomic<Address> end;
    /// Of a free slot: the number of the next, plus one.
    std::atomic<Address> place;
  };

  /// Code that has been registered or unregistered.
  struct Change {
    std::atomic<Address> start;
    std::atomic<Address> end;
  };

  static constexpr uint32_t kept_changes = 256;

  struct Index {
    /// The latest ones, by the generation of the list before each.
    Change changes[kept_changes];
    /// By a hash of the address: the slot that last had the answer.
    std::atomic<uint32_t> hints[4096];
    Slot slots[capacity];
  };

  /// The registry that starts with this list; null if the list is the original libunwind's.
  static CodeRegistry* owner_of(Address list);
  static uint64_t read_version();

  void note_change(AddressRange range);
  bool is_indexed(const Registration& registration) const;
  void add_to_index(Registration& registration);
  Status search_index(process::Memory& memory, Address address, RegistrationVisitor visit) const;

  RegistrationList list_{};
  [[maybe_unused]] uint64_t layout_ = our_layout;
  std::atomic<uint32_t> unknown_changes_{0};
  /// Nothing was ever registered outside these.
  std::atomic<Address> lowest_{UINT64_MAX};
  std::atomic<Address> highest_{0};
  /// Set when the index had no room, after which the list is searched.
  std::atomic<bool> overflowed_{false};
  std::atomic<uint32_t> used_slots_{0};
  uint32_t first_free_ = 0;
  LazyPages<Index> index_;
};

/// The row for code that is registered in this process. Lock-free, thread-safe and signal-safe.
Status find_registered_row(Address address, FoundRow& found);

}  // namespace unspool::unwind
