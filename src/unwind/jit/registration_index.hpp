#pragma once

#include "unwind/jit/registration.hpp"

namespace unspool::unwind {

/// A sorted copy of another process's list of registered code, so that a walk need not read all of
/// the list for each frame. For one thread at a time.
class RegistrationIndex {
 public:
  /// Like `find_registration`. It reads the list again whenever that has changed.
  Status find(process::Memory& memory, Address list, Address address, RegistrationVisitor visit);

 private:
  struct Entry {
    AddressRange code;
    Address place;
    /// The highest end of this entry's code and of all before it.
    Address reach;
  };

  void read_list(process::Memory& memory, Address list);

  RegistrationList head_{};
  PageVector<Entry> entries_;
};

}  // namespace unspool::unwind
