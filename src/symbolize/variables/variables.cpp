#include "symbolize/variables/variables.hpp"

#include "dwarf/entry_cursor.hpp"
#include "dwarf/location_lists.hpp"
#include "dwarf/range_lists.hpp"
#include "dwarf/stack_machine.hpp"

namespace unspool::symbolize {
namespace {

using dwarf::Attribute;
using dwarf::Tag;

constexpr int max_block_depth = 64;

Result<Entry> entry_in(const Function& function, dwarf::UnitOffset offset) {
  return Entry::at({function.entry.place.file, function.entry.place.unit, offset});
}

/// An attribute that is one expression, or a list of them.
Result<dwarf::Location> location_at(const Entry& entry, Attribute attribute, FileAddress address,
                                    bool is_entry = false) {
  const dwarf::Value value = entry[attribute];
  if (!value) return dwarf::Location();
  if (const std::optional<Bytes> single = entry.unit().block(value))
    return dwarf::Location{*single};
  DwarfFile& file = *entry.place().file;
  UNSPOOL_TRY(section, file.locations_of(entry.unit()));
  return dwarf::find_location(entry.unit(), section, value, address, is_entry,
                              [&](Bytes part) { return file.expand(part); });
}

/// An expression that DWARF 5 and gcc's earlier extension each have an attribute for.
Result<Bytes> expression_of(const Entry& entry, Attribute standard, Attribute older) {
  const std::optional<Bytes> found = entry.unit().block(entry[entry[standard] ? standard : older]);
  return found ? Result(*found) : dwarf::optimized_out;
}

/// A template's pack of parameters has an entry around them.
Status for_each_parameter(const Entry& function, FunctionRef<Status(const Entry&)> visit) {
  const auto visit_if_parameter = [&](const Entry& child) {
    return child.tag() == Tag::formal_parameter ? visit(child) : Status();
  };
  return function.for_each_child([&](const Entry& child) {
    return child.tag() == Tag::gnu_formal_parameter_pack ? child.for_each_child(visit_if_parameter)
                                                         : visit_if_parameter(child);
  });
}

class VariableList {
 public:
  VariableList(const Function& function, const Scope& scope, FileAddress address)
      : function_(function),
        is_inlined_(scope.caller != nullptr),
        address_(address),
        ranges_(function.scopes->code()) {}

  std::span<Variable> variables() { return variables_.span(); }

  /// A copy of a function may list its parameters in any order, and leave some out.
  Status add_arguments(const Entry& call) {
    struct Own {
      Entry entry;
      /// 0 once it has been added.
      uint64_t origin;
    };
    ScratchVector<Own, 16> own;
    UNSPOOL_CHECK(for_each_parameter(call, [&](const Entry& parameter) {
      return own.size() == max_variables ||
                     own.push_back({parameter, parameter.origin().place().id()})
                 ? Status()
                 : out_of_memory;
    }));
    UNSPOOL_CHECK(for_each_parameter(call.origin(), [&](const Entry& declared) {
      const auto copy = std::ranges::find(own.span(), declared.origin().place().id(), &Own::origin);
      if (copy == own.span().end()) return add(declared);
      copy->origin = 0;
      return add(copy->entry);
    }));
    for (const Own& rest : own.span()) {
      if (rest.origin != 0) UNSPOOL_CHECK(add(rest.entry));
    }
    return {};
  }

  Status add_locals(const Entry& block, int depth = 0) {
    return block.for_each_child([&](const Entry& child) -> Status {
      if (child.tag() == Tag::lexical_block && depth < max_block_depth && covers(child))
        return add_locals(child, depth + 1);
      const bool is_local = child.tag() == Tag::variable && !child[Attribute::declaration] &&
                            !child.source_of(Attribute::artificial)[Attribute::artificial];
      return is_local ? add(child) : Status();
    });
  }

 private:
  bool covers(const Entry& block) {
    bool is_inside = false;
    static_cast<void>(ranges_.read(block.unit(), block.code(), [&](AddressRange range) {
      is_inside |= range.contains(address_);
      return Status();
    }));
    return is_inside;
  }

  Status add(const Entry& entry) {
    Variable variable{.name = entry.source_of(Attribute::name).name(),
                      .is_argument = entry.tag() == Tag::formal_parameter};
    if (variable.name.empty() || variables_.size() == max_variables) return {};
    variable.line =
        static_cast<uint32_t>(entry.source_of(Attribute::decl_line)[Attribute::decl_line].number);
    variable.type = ValueType::of(entry);
    variable.damage = take_location(entry, variable);
    if (!variable.damage && is_transient(variable.damage.error())) return variable.damage;
    return variables_.push_back(variable) ? Status() : out_of_memory;
  }

  Status take_location(const Entry& entry, Variable& variable) const {
    const dwarf::Value location = entry[Attribute::location];
    if (!location) {
      const Entry source = entry.source_of(Attribute::const_value);
      const dwarf::Value constant = source[Attribute::const_value];
      if (const std::optional<Bytes> bytes = source.unit().block(constant)) {
        variable.constant = dwarf::Contents::of(*bytes);
      } else if (constant && source.unit().string(constant).empty()) {
        variable.constant = dwarf::Contents::of(constant.number);
      }
      return {};
    }
    // Another unit's would be taken with the wrong addresses and types.
    if (&entry.unit() != function_.entry.place.unit) return {};
    const FileAddress start = function_.entry.start.value_or(0);
    const bool is_passed = variable.is_argument && !is_inlined_;
    const auto here =
        location_at(entry, Attribute::location, address_, is_passed && address_ == start);
    UNSPOOL_CHECK(here);
    variable.location = here->expression;
    variable.range = here->range;
    if (!is_passed) return {};
    const auto first = location_at(entry, Attribute::location, start, true);
    if (first) variable.passed_in = dwarf::register_of(first->expression);
    return {};
  }

  const Function& function_;
  bool is_inlined_;
  FileAddress address_;
  dwarf::RangeReader ranges_;
  ScratchVector<Variable, 16> variables_;
};

bool is_passed(const Entry& passing, const Function& callee, dwarf::ArgumentKey argument) {
  if (argument.kind == dwarf::ArgumentKey::Kind::in_register) {
    const Bytes place = passing.unit().block(passing[Attribute::location]).value_or(Bytes());
    return dwarf::register_of(place) == argument.number;
  }
  const Result<Entry> named = passing.follow(
      passing[Attribute::call_parameter] ? Attribute::call_parameter : Attribute::abstract_origin);
  const Result<Entry> wanted = entry_in(callee, static_cast<dwarf::UnitOffset>(argument.number));
  return named && wanted && named->origin().place().id() == wanted->origin().place().id();
}

std::optional<FileAddress> fixed_address_of(const Entry& variable) {
  ByteReader code(variable.unit().block(variable[Attribute::location]).value_or(Bytes()));
  const dwarf::Op op{code.u8()};
  std::optional<FileAddress> address;
  if (op == dwarf::Op::addr) address = code.u64();
  if (op == dwarf::Op::addrx || op == dwarf::Op::gnu_addr_index)
    address = variable.unit().indexed_address(code.uleb128());
  return code.at_end() ? address : std::nullopt;
}

}  // namespace

Result<std::span<const Variable>> read_variables(const Function& function, const Scope& scope,
                                                 FileAddress address, bool with_locals,
                                                 Arena& arena) {
  UNSPOOL_TRY(call, entry_in(function, scope.entry));
  VariableList list(function, scope, address);
  UNSPOOL_CHECK(list.add_arguments(call));
  if (with_locals) UNSPOOL_CHECK(list.add_locals(call));
  UNSPOOL_TRY(kept, arena.copy(list.variables()));
  return std::span<const Variable>(kept);
}

Result<Bytes> frame_base_of(const Function& function, FileAddress address) {
  UNSPOOL_TRY(entry, Entry::at(function.entry.place));
  UNSPOOL_TRY(base, location_at(entry, Attribute::frame_base, address));
  return base.expression;
}

Result<Bytes> passed_value(const Function& caller, const CallSite& site, const Function& callee,
                           dwarf::ArgumentKey argument) {
  UNSPOOL_TRY(call, entry_in(caller, site.entry));
  Result<Bytes> value = dwarf::optimized_out;
  UNSPOOL_CHECK(call.for_each_child([&](const Entry& passing) {
    if (is_passed(passing, callee, argument))
      value = expression_of(passing, Attribute::call_value, Attribute::gnu_call_site_value);
    return Status();
  }));
  return value;
}

Result<Bytes> called_pointer(const Function& caller, const CallSite& site) {
  UNSPOOL_TRY(call, entry_in(caller, site.entry));
  return expression_of(call, Attribute::call_target, Attribute::gnu_call_site_target);
}

Result<ValueType> type_of_global(const Function& function, FileAddress address) {
  const dwarf::Unit& unit = *function.entry.place.unit;
  dwarf::EntryCursor cursor(unit, unit.header.root);
  while (const dwarf::Abbreviation* shape = cursor.next()) {
    cursor.skip(*shape);
    if (shape->tag != Tag::variable) continue;
    UNSPOOL_TRY(variable, entry_in(function, cursor.offset()));
    if (fixed_address_of(variable) == address) return ValueType::of(variable);
  }
  return Error{ErrorKind::not_found, "the unit has no such variable"};
}

}  // namespace unspool::symbolize
