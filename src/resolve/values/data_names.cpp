// How a `ValueReader` names what lies at an address: by its symbol, or by its variable.

#include "base/text.hpp"
#include "resolve/module_resolver.hpp"
#include "symbolize/names/demangle.hpp"
#include "symbolize/variables/value_type.hpp"

namespace unspool::resolve {
namespace {

using symbolize::ValueType;

constexpr size_t longest_name = 160;
/// The frames, from the innermost on, whose units are searched for a lock's variable.
constexpr size_t most_searched_frames = 32;

bool is_reserved_name(std::string_view name) {
  return name.size() > 1 && name[0] == '_' &&
         (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
}

/// Writes the way from a variable to its part at `offset`, as in ".accounts[2].mutex". The C
/// library's locks are unions, where that ends, and the members that C++'s wrap them in are left
/// out.
void print_path(Writer& out, ValueType type, uint64_t offset) {
  constexpr int max_steps = 32;
  for (int step = 0; step < max_steps && !type.is_scalar(); ++step) {
    symbolize::Member inner;
    if (type.size != 0 && type.entry.tag() == dwarf::Tag::array_type) {
      inner.type = ValueType::of(type.entry).value_or({});
      static_cast<void>(type.entry.for_each_child([&](const symbolize::Entry& dimension) {
        // The size is the product of the counts, so none is 0.
        type.size /= symbolize::item_count(dimension);
        out.character('[').decimal(offset / type.size).character(']');
        offset %= type.size;
        return Status();
      }));
    } else if (type.kind == ValueType::Kind::record) {
      // The last one that may hold it, since a type that is only declared has no size.
      for_each_member(type, [&](const symbolize::Member& member) {
        if (member.offset <= offset && member.offset >= inner.offset) inner = member;
        return true;
      });
      if (!inner.name.empty() && !is_reserved_name(inner.name))
        out.character('.').printable(inner.name);
    } else {
      return;
    }
    type = inner.type;
    offset -= inner.offset;
  }
}

}  // namespace

Result<symbolize::Symbol> ValueReader::find_symbol(Address address) {
  const process::Module* module = context_.resolver.module_at(address);
  if (module == nullptr) return in_no_module;
  UNSPOOL_TRY(symbol, symbolizer_.symbol_at(*module, address));
  if (symbol.size == 0) return Error{ErrorKind::not_found, "the symbol only marks a place"};
  symbol.name = symbolize::demangle(symbol.name, context_.arena);
  // A program's copy of a library's variable has its version in its name.
  symbol.name = take_until(symbol.name, '@');
  return symbol;
}

std::string_view ValueReader::describe_symbol(Address address) {
  if (context_.resolver.module_at(address) == nullptr) return {};
  if (const std::string_view* known = symbols_.find(address)) return *known;
  FixedString<longest_name> text;
  if (const Result<symbolize::Symbol> symbol = find_symbol(address)) {
    text.printable(symbol->name);
    if (address != symbol->start) text.character('+').decimal(address - symbol->start);
    text.mark_if_cut();
  }
  const std::string_view kept = context_.arena.copy(text.view()).value_or({});
  if (std::string_view* known = symbols_.at(context_.arena, address)) *known = kept;
  return kept;
}

std::string_view ValueReader::symbol_at(Address address) {
  std::string_view name;
  if (context_.resolver.module_at(address) != nullptr)
    static_cast<void>(run_guarded_([&] { name = describe_symbol(address); }));
  return name;
}

bool ValueReader::name_global(Writer& out, Address address, const Stack& user) {
  const Result<symbolize::Symbol> symbol = find_symbol(address);
  if (!symbol) return false;
  out.printable(symbol->name);
  const process::Module* module = context_.resolver.module_at(address);
  const dwarf::Unit* searched = nullptr;
  for (size_t index = 0; index < std::min(user.trace.size(), most_searched_frames); ++index) {
    const ResolvedFrame frame = context_.resolver.frame_at(user.trace, index);
    if (frame.module != module || frame.function == nullptr || !frame.function->has_dwarf() ||
        std::exchange(searched, frame.function->entry.place.unit) ==
            frame.function->entry.place.unit) {
      continue;
    }
    if (const auto type = type_of_global(*frame.function, module->to_file(symbol->start))) {
      print_path(out, *type, address - symbol->start);
      return true;
    }
  }
  constexpr uint64_t largest_lock = 64;
  if (symbol->size > largest_lock) out.character('+').decimal(address - symbol->start);
  return true;
}

void ValueReader::name_local(Writer& out, Address address, const Stack& holder) {
  size_t index = SIZE_MAX;
  holder.registers.for_each_frame(context_.source.architecture->sp,
                                  [&](size_t next, AddressRange frame) {
                                    if (frame.contains(address)) index = next;
                                  });
  Evaluation evaluation{&context_, &holder};
  FrameInputs frame(evaluation, index, 0);
  for (size_t depth = 0; frame.function() != nullptr; ++depth) {
    const Result<Variables> variables = variables_at(frame, depth, true);
    if (!variables) return;
    for (const symbolize::Variable& variable : *variables) {
      if (!variable.type || variable.type->is_scalar()) continue;
      frame.begin(holder);
      const std::optional<Address> start = frame.contents_of(variable).address();
      if (start && address - *start < std::max<uint64_t>(variable.type->size, 1))
        return print_path(out.printable(variable.name), *variable.type, address - *start);
    }
  }
}

std::string_view ValueReader::name_of_lock(Address address, const Stack& user,
                                           const Stack& holder) {
  if (const std::string_view* known = locks_.find(address)) return *known;
  FixedString<longest_name> text;
  const auto search = [&] {
    if (!name_global(text, address, user) && context_.source.architecture != nullptr)
      name_local(text, address, holder);
    text.mark_if_cut();
  };
  if (!run_guarded_(search)) return {};
  const std::string_view kept = context_.arena.copy(text.view()).value_or({});
  if (std::string_view* known = locks_.at(context_.arena, address)) *known = kept;
  return kept;
}

}  // namespace unspool::resolve
