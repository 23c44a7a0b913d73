#pragma once

#include "arch/architecture.hpp"
#include "base/function_ref.hpp"
#include "base/loop_check.hpp"
#include "unwind/tables/memory_tables.hpp"
#include "unwind/tables/tables.hpp"

// Code that a JIT has announced with libunwind's _U_dyn_register, in any process. Everything here
// is as thread-safe and signal-safe as the memory that it reads.

namespace unspool::unwind {

/// One piece of registered code, and how to unwind from it. Has the layout of `unw_dyn_info_t` in
/// libunwind 1.6 to 1.8. Earlier and later releases lack `load_offset`, under the same soname, so
/// only the contents tell which layout a caller has.
struct Registration {
  /// How the code is described: by regions (see regions.hpp) in `procedure`, or else by a `table`
  /// of FDEs.
  enum class Format : int32_t {
    regions = 0,
    table = 1,
    remote_table = 2,
    start_relative_table = 4
  };

  struct Procedure {
    Address personality;
    uint64_t flags;
    Address first_region;
  };

  struct Table {
    Address base;
    uint64_t count;
    Address entries;
  };

  /// These two copy a registration, from `memory` or from a pointer. They take either layout, and
  /// give this one.
  Status read(process::Memory& memory, Address place);
  static Registration copy_of(const void* description);

  /// Its table of FDEs; `ErrorKind::bad_version` for a format that is not one of the tables.
  Result<SearchTable> search_table() const;

  /// Finds how to unwind from `address`; `ErrorKind::not_found` if this says nothing of that.
  Status find_row(const arch::Architecture& architecture, RecordReader& records, Address address,
                  FoundRow& found) const;

  Address next;
  Address previous;
  AddressRange range;
  Address global_pointer;
  Format format;
  /// Padding to libunwind; see `CodeRegistry`.
  uint32_t index_slot;
  uint64_t load_offset;
  Address name;
  union {
    Procedure procedure;
    Table table;
  };
};

/// The head of a process's list of registrations. Has the layout of `unw_dyn_info_list_t`.
struct RegistrationList {
  uint32_t version;
  uint32_t generation;
  Address first;
};

/// Looks at one registration, and answers `ErrorKind::not_found` to ask for the next.
using RegistrationVisitor = FunctionRef<Status(const Registration&)>;

/// Visits the registrations that cover `address`, of at most `max_registrations`, in the
/// `RegistrationList` at `list`. Gives the visitor's answer, or `dwarf::no_fde`.
Status find_registration(process::Memory& memory, Address list, Address address,
                         RegistrationVisitor visit);

/// Visits the registration at `place` if it covers `address`.
Status visit_registration(process::Memory& memory, Address place, Address address,
                          RegistrationVisitor visit);

inline constexpr size_t max_registrations = size_t{1} << 24;

inline bool is_not_found(const Status& status) {
  return !status && status.error().kind == ErrorKind::not_found;
}

/// Visits the place and the code of each registration in the `RegistrationList` at `list`, for as
/// long as the answer is `ErrorKind::not_found`.
template <class Visitor>
Status for_each_registration(process::Memory& memory, Address list, const Visitor& visit) {
  UNSPOOL_TRY(place, read_value<Address>(memory, list + offsetof(RegistrationList, first)));
  for (LoopCheck places; place != 0 && places.pass(place) && places.count() <= max_registrations;) {
    UNSPOOL_TRY(range, read_value<AddressRange>(memory, place + offsetof(Registration, range)));
    if (const Status status = visit(place, range); !is_not_found(status)) return status;
    if (!memory.read_word(place + offsetof(Registration, next), place)) return unreadable_tables;
  }
  return dwarf::no_fde;
}

}  // namespace unspool::unwind
