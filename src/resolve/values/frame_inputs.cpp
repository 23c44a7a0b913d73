#include "resolve/values/frame_inputs.hpp"

#include "base/text.hpp"
#include "resolve/module_resolver.hpp"
#include "symbolize/binary.hpp"

namespace unspool::resolve {
namespace {

using dwarf::optimized_out;
using symbolize::CallSite;
using symbolize::Function;

constexpr Error not_kept{ErrorKind::not_found, "not kept"};
constexpr Error unknown_register{ErrorKind::not_found, "its register is not known"};
constexpr Error outside_frame{ErrorKind::not_found, "its frame is not set up"};

}  // namespace

FrameInputs::FrameInputs(Evaluation& evaluation, size_t index, size_t hop)
    : evaluation_(evaluation), index_(index), hop_(hop) {
  if (index >= evaluation.stack.trace.size()) return;
  code_ = evaluation.resolver.frame_at(evaluation.stack.trace, index);
  if (code_.additions != nullptr) hop_count_ = code_.additions->tail_calls.size();
  if (hop > hop_count_) return;
  if (hop != 0) code_ = code_.additions->tail_calls[hop - 1];
  const Function* function = code_.function;
  // A folded function's locations have lost their addresses.
  if (function != nullptr && function->has_dwarf() && function->kept == nullptr &&
      function->entry.start && function->binary->is_intact()) {
    function_ = function;
  }
}

dwarf::Contents FrameInputs::contents_of(const symbolize::Variable& variable) {
  if (variable.constant) return *variable.constant;
  if (!variable.location) return dwarf::Contents::lost(variable.location.error());
  // gcc ends a range before a call that may overwrite its register, and knows which a callee leaves
  // alone. clang's ranges run on over calls.
  are_all_registers_kept_ = variable.holds_after && function_->entry.place.unit->is_from_gcc();
  has_used_frame_base_ = false;
  const dwarf::Contents contents = dwarf::locate(*variable.location, *this);
  are_all_registers_kept_ = false;
  // A slot is given for the whole function, though it is the prologue that fills it.
  const bool is_in_own_slot = has_used_frame_base_ && !variable.is_tracked && contents.address() &&
                              *contents.address() < cfa().value_or(UINT64_MAX);
  return is_in_own_slot && is_in_prologue() ? dwarf::Contents::lost(outside_frame) : contents;
}

bool FrameInputs::is_in_prologue() const {
  if (!is_interrupted() || function_->lines == nullptr) return false;
  const std::optional<dwarf::LineRow> row = function_->lines->find(address());
  return row && row->address == function_->entry.start;
}

Result<uint64_t> FrameInputs::read_register(uint64_t column) {
  const arch::Architecture& architecture = *evaluation_.source.architecture;
  if (hop_ != 0) return optimized_out;
  if (column == architecture.pc) return code_.address();
  if (!is_interrupted() && !are_all_registers_kept_ && !architecture.is_preserved(column))
    return optimized_out;
  const unwind::RegisterLog& registers = evaluation_.stack.registers;
  if (const std::optional<uint64_t> value = registers.find(index_, column)) return *value;
  return registers.covers(index_) ? unknown_register : not_kept;
}

Status FrameInputs::read_memory(Address address, std::span<uint8_t> out) {
  for (const KeptBytes& copy : evaluation_.stack.copies) {
    if (const std::optional<Bytes> part = slice(copy.bytes, address - copy.start, out.size())) {
      std::ranges::copy(*part, out.begin());
      return {};
    }
  }
  const ValueSource& source = evaluation_.source;
  if (source.memory != nullptr && source.memory->read(address, out)) return {};
  return source.is_memory_whole ? Error{ErrorKind::unreadable, "cannot be read"} : not_kept;
}

Result<Address> FrameInputs::cfa() {
  const Stack& stack = evaluation_.stack;
  if (hop_ != 0) return optimized_out;
  if (!stack.registers.covers(index_)) return not_kept;
  const std::optional<Address> sp =
      stack.registers.find(index_ + 1, evaluation_.source.architecture->sp);
  if (sp && index_ + 1 < stack.trace.size() && !stack.trace[index_ + 1].guessed) return *sp;
  return Error{ErrorKind::not_found, "its frame is not found"};
}

Result<Address> FrameInputs::frame_base() {
  UNSPOOL_TRY(expression, symbolize::frame_base_of(*function_, address()));
  if (std::exchange(is_finding_frame_base_, true)) return optimized_out;
  const Result<Address> base = dwarf::compute(expression, *this);
  is_finding_frame_base_ = false;
  has_used_frame_base_ = true;
  // At either end of a function its frame pointer is still the caller's, or any number.
  const uint8_t fp = evaluation_.source.architecture->fp;
  if (base && is_interrupted() && dwarf::register_of(expression) == fp) {
    const AddressRange frame{read_register(evaluation_.source.architecture->sp).value_or(0),
                             cfa().value_or(UINT64_MAX)};
    if (!frame.contains(*base)) return outside_frame;
  }
  return base;
}

Result<uint64_t> FrameInputs::entry_value(dwarf::ArgumentKey argument) {
  const bool may_lack_caller = code_.additions != nullptr && code_.additions->may_lack_tail_calls;
  if (may_lack_caller || evaluation_.callers_left == 0 || evaluation_.calls_left == 0)
    return optimized_out;
  --evaluation_.calls_left;
  --evaluation_.callers_left;
  const bool is_from_tail_call = hop_ < hop_count_;
  FrameInputs caller(evaluation_, is_from_tail_call ? index_ : index_ + 1,
                     is_from_tail_call ? hop_ + 1 : 0);
  const auto ask_caller = [&]() -> Result<uint64_t> {
    const CallSite* site = caller.call_of(*this);
    if (site == nullptr) return optimized_out;
    UNSPOOL_TRY(expression,
                symbolize::passed_value(*caller.function_, *site, *function_, argument));
    UNSPOOL_TRY(value, dwarf::compute(expression, caller));
    // Tail calls may have brought it back to its start, with other arguments.
    if (evaluation_.resolver.may_come_back({code_.module, function_})) return optimized_out;
    return value;
  };
  const Result<uint64_t> value = ask_caller();
  ++evaluation_.callers_left;
  return value;
}

const CallSite* FrameInputs::call_of(const FrameInputs& callee) {
  if (function_ == nullptr || !code_.entry.address.is_return_address() || code_.entry.guessed)
    return nullptr;
  symbolize::FunctionIndex* functions = function_->binary->functions().value_or(nullptr);
  if (functions == nullptr) return nullptr;
  for (const CallSite& site : functions->call_sites_of(*function_).value_or({})) {
    if (site.address == code_.offset() && site.is_tail_call == (hop_ != 0))
      return leads_to(site, callee) ? &site : nullptr;
  }
  return nullptr;
}

/// A name is not enough, since gcc makes copies of a function that take other arguments.
bool FrameInputs::leads_to(const CallSite& site, const FrameInputs& callee) {
  const FileAddress start = *callee.function_->entry.start;
  const Address loaded_start = start + callee.code_.module->bias;
  if (site.target.unit == nullptr) {
    const Result<Bytes> pointer = symbolize::called_pointer(*function_, site);
    return pointer && dwarf::compute(*pointer, *this).value_or(0) == loaded_start;
  }
  symbolize::FunctionIndex* own = function_->binary->functions().value_or(nullptr);
  symbolize::FunctionIndex* callees = callee.function_->binary->functions().value_or(nullptr);
  const symbolize::FunctionEntry* named = own->target_of(site).value_or(nullptr);
  if (named == nullptr || callees == nullptr) return false;
  if (named->start && to_process(*named->start) == loaded_start) return true;
  const uint64_t code =
      ByteReader(function_->binary->file().image.bytes_from(site.address - sizeof code)).u64();
  if (hop_ == 0 &&
      evaluation_.source.architecture->called_address(code, code_.address()) == loaded_start) {
    return true;
  }
  bool has_name = false;
  if (named->is_external) {
    callees->symbols().for_each_at(start, [&](std::string_view name, const elf::SymbolEntry&) {
      has_name |= take_until(name, '@') == named->name;
    });
  }
  return has_name;
}

Result<uint64_t> FrameInputs::indexed_constant(uint64_t index) {
  const std::optional<uint64_t> item = function_->entry.place.unit->indexed_address(index);
  return item ? Result(*item) : dwarf::corrupt_entries;
}

Result<dwarf::NumberType> FrameInputs::base_type(uint64_t unit_offset) {
  symbolize::EntryPlace place = function_->entry.place;
  place.offset = static_cast<dwarf::UnitOffset>(unit_offset);
  UNSPOOL_TRY(entry, symbolize::Entry::at(place));
  UNSPOOL_TRY(type, symbolize::ValueType::described_by(entry));
  const bool is_real = type.kind == symbolize::ValueType::Kind::real;
  if (!type.is_scalar() || type.size == 0 || type.size > 8 || (is_real && type.size % 4 != 0))
    return optimized_out;
  using enum dwarf::NumberType::Kind;
  dwarf::NumberType number{is_real ? real : type.is_signed ? signed_integer : unsigned_integer};
  number.size = type.size & 0xf;
  return number;
}

}  // namespace unspool::resolve
