#pragma once

#include "dwarf/cfi_row.hpp"
#include "unwind/rule_cache.hpp"

// What the walker asks of unwind tables. Compilers write these tables, also called call frame
// information, so that a frame's caller can be found. A `dwarf::Row` is what they say for one
// address, and a *rule* is a row in a form that can be cached.

namespace unspool::unwind {

/// For how long a rule may be cached.
enum class Lifetime : uint8_t {
  permanent,
  /// For as long as `UnwindTables::confirm` says so.
  while_confirmed,
  this_step,
};

/// What the tables say about one address.
struct FoundRow {
  /// Its expressions must stay valid until the next `find_row`.
  dwarf::Row row;
  /// The whole stretch of code that the row's FDE covers.
  AddressRange function;
  Lifetime lifetime = Lifetime::permanent;

  /// Fills in `row` and `function` from an FDE whose addresses lack `bias`. Signal-safe.
  Status assign(const dwarf::Fde& fde, Address address, uint64_t bias = 0) {
    UNSPOOL_CHECK(dwarf::find_row(fde, address - bias, row));
    function = {fde.range.start + bias, fde.range.end + bias};
    row.range = {row.range.start + bias, row.range.end + bias};
    return {};
  }
};

/// A source of call frame information for the process being walked.
class UnwindTables {
 public:
  /// Looks up how to unwind from `address`. `ErrorKind::not_found` lets the walker guess; any other
  /// error ends the walk.
  virtual Status find_row(Address address, FoundRow& found) = 0;

  /// Whether the rules cached for the code at `address` still hold.
  virtual bool confirm(Address /*address*/) { return true; }

  /// For how long it will stay true that there is no row for `address`.
  virtual Lifetime lifetime_without_row(Address /*address*/) { return Lifetime::this_step; }

  /// Adds to a cache what has come of the last `find_row`.
  virtual void cache(RuleCache& rules, RuleCache::Key key, uint32_t value) {
    rules.insert(key, value);
  }

  /// Whether the address lies in an executable segment of a loaded file, unlike data and code that
  /// was generated at run time.
  virtual bool is_module_code(Address /*address*/) { return false; }

 protected:
  ~UnwindTables() = default;
};

}  // namespace unspool::unwind
