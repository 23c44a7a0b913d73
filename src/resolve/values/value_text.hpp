#pragma once

#include "arch/architecture.hpp"
#include "base/writer.hpp"
#include "dwarf/location.hpp"
#include "symbolize/variables/value_type.hpp"

namespace unspool::resolve {

/// Writes the contents of a variable as its type would have them read. The text is safe for a
/// terminal. Signal-safe if the inputs are.
class ValueText {
 public:
  static constexpr size_t max_string_size = 200;
  static constexpr size_t max_members = 12;
  static constexpr size_t max_items = 8;

  /// Gives the name of the symbol that an address points at, or nothing.
  using SymbolAt = FunctionRef<std::string_view(Address)>;

  /// Unless it `looks_inside`, it follows no pointer and shows only scalars.
  ValueText(Writer& out, dwarf::LocationInputs& inputs, const arch::Architecture& architecture,
            SymbolAt symbol_at, bool looks_inside)
      : out_(out),
        inputs_(inputs),
        architecture_(architecture),
        symbol_at_(symbol_at),
        looks_inside_(looks_inside) {}

  /// Writes nothing if it fails.
  Status print(const symbolize::ValueType& type, const dwarf::Contents& contents);

 private:
  /// A value, or a part of one.
  struct Part {
    const dwarf::Contents& contents;
    symbolize::Member member;
    /// How many structs, arrays and pointers it lies behind.
    int depth = 0;
    bool is_pointed_to = false;
  };
  struct StringLayout;

  Status print_part(const Part& part);
  void print_inner_part(const Part& whole, symbolize::Member member);
  Status print_scalar(const Part& part);
  void print_integer(const symbolize::ValueType& type, uint64_t low, uint64_t high);
  void print_real(const symbolize::ValueType& type, Bytes bytes);
  void print_pointer(const Part& part, Address address);
  void print_record(const Part& part);
  void print_array(const Part& part);
  Status print_string(const Part& part, const StringLayout& layout);
  /// `size` is that of the text, or if it `is_terminated` the most that it can be.
  Status print_text(const dwarf::Contents& contents, uint64_t offset, uint64_t size,
                    bool is_terminated);
  static const StringLayout* string_layout_of(const symbolize::ValueType& type);

  Writer& out_;
  dwarf::LocationInputs& inputs_;
  const arch::Architecture& architecture_;
  SymbolAt symbol_at_;
  bool looks_inside_;
};

}  // namespace unspool::resolve
