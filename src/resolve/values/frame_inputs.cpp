#include "resolve/values/frame_inputs.hpp"

#include "resolve/module_resolver.hpp"
#include "symbolize/binary.hpp"
#include "symbolize/variables/frame_setup.hpp"

namespace unspool::resolve {
namespace {

using dwarf::optimized_out;
using symbolize::Function;

constexpr Error not_kept{ErrorKind::not_found, "not kept"};
constexpr Error unknown_register{ErrorKind::not_found, "its register is not known"};
constexpr Error outside_frame{ErrorKind::not_found, "its frame is not set up"};

}  // namespace

FrameInputs::FrameInputs(Evaluation& evaluation, size_t index, size_t hop)
    : evaluation_(evaluation), source_(evaluation.context->source), index_(index), hop_(hop) {
  if (index >= evaluation.stack->trace.size()) return;
  code_ = evaluation.context->resolver.frame_at(evaluation.stack->trace, index);
  if (code_.additions != nullptr) hop_count_ = code_.additions->tail_calls.size();
  if (hop > hop_count_) return;
  if (hop != 0) code_ = code_.additions->tail_calls[hop - 1];
  const Function* function = code_.function;
  // A folded function's locations have lost their addresses.
  if (function == nullptr || !function->has_dwarf() || function->kept != nullptr ||
      !function->entry.start)
    return;
  ValueContext& context = *evaluation.context;
  std::optional<bool>* is_intact =
      context.is_intact.at(context.arena, to_address(function->binary));
  if (is_intact == nullptr) return;
  if (!is_intact->has_value()) *is_intact = function->binary->is_intact();
  if (**is_intact) function_ = function;
}

dwarf::Contents FrameInputs::contents_of(const symbolize::Variable& variable) {
  if (variable.constant) return *variable.constant;
  if (!variable.damage) return dwarf::Contents::lost(variable.damage.error());
  variable_ = &variable;
  has_used_frame_base_ = false;
  const dwarf::Contents contents = dwarf::locate(variable.location, *this);
  variable_ = nullptr;
  // A slot is given for the whole function, though it is the prologue that fills it.
  const bool is_in_own_slot = has_used_frame_base_ && !variable.range && contents.address() &&
                              *contents.address() < cfa().value_or(UINT64_MAX);
  return is_in_own_slot && is_in_prologue() ? dwarf::Contents::lost(outside_frame) : contents;
}

/// Whether the registers that a call may overwrite hold what the variable's location says.
bool FrameInputs::trusts_scratch_registers(const symbolize::Variable& variable) {
  const dwarf::Unit* unit = function_->entry.place.unit;
  // gcc may leave a struct in the registers in which it came, for the whole function.
  const bool is_scalar = variable.type && variable.type->is_scalar() && variable.type->size <= 8;
  if (is_interrupted()) {
    if (is_scalar || !is_tracked_by_gcc(variable)) return true;
    const AddressRange before{variable.range->start + 1, address() + 1};
    const auto sites = (*function_->binary->functions())->call_sites_of(*function_).value_or({});
    return std::ranges::none_of(sites, [&](const symbolize::CallSite& site) {
      return !site.is_tail_call && before.contains(site.address);
    });
  }
  // It ends a scalar's range before a call, unless it knows the callees to leave the register
  // alone. It can know that only of its own unit. clang's ranges run on over calls.
  if (!is_scalar || !is_tracked_by_gcc(variable) || !variable.range->contains(address() + 1))
    return false;
  for (size_t index = index_; index-- > 0;) {
    const FrameInputs callee(evaluation_, index, 0);
    if (callee.function_ == nullptr || callee.function_->entry.place.unit != unit) return false;
    if (callee.is_interrupted()) return true;
  }
  return false;
}

bool FrameInputs::is_in_prologue() const {
  if (!is_interrupted() || function_->lines == nullptr) return false;
  const std::optional<dwarf::LineRow> row = function_->lines->find(address());
  return row && row->address == function_->entry.start;
}

bool FrameInputs::may_count_from_sp() {
  if (!may_count_from_sp_) {
    const Result<dwarf::Fde> fde = function_->binary->frame_description(address());
    may_count_from_sp_ = !is_in_prologue() && (!fde || symbolize::is_stack_pointer_at_rest(
                                                           *source_.architecture, *fde, address()));
  }
  return *may_count_from_sp_;
}

Result<uint64_t> FrameInputs::read_register(uint64_t column) {
  const arch::Architecture& architecture = *source_.architecture;
  if (hop_ != 0) return optimized_out;
  if (column == architecture.pc) return code_.address();
  if (!architecture.is_preserved(column) &&
      (variable_ == nullptr ? !is_interrupted() : !trusts_scratch_registers(*variable_)))
    return optimized_out;
  // Only gcc's location lists, and what a call is said to pass, follow each move of sp.
  const bool assumes_sp_at_rest =
      is_finding_frame_base_ || (variable_ != nullptr && !is_tracked_by_gcc(*variable_));
  if (column == architecture.sp && assumes_sp_at_rest && !may_count_from_sp()) return outside_frame;
  evaluation_.depends_on_thread = true;
  const unwind::RegisterLog& registers = evaluation_.stack->registers;
  if (const std::optional<uint64_t> value = registers.find(index_, column)) return *value;
  return registers.covers(index_) ? unknown_register : not_kept;
}

Status FrameInputs::read_memory(Address address, std::span<uint8_t> out) {
  evaluation_.depends_on_thread = true;
  for (const KeptBytes& copy : evaluation_.stack->copies) {
    if (const std::optional<Bytes> part = slice(copy.bytes, address - copy.start, out.size())) {
      std::ranges::copy(*part, out.begin());
      return {};
    }
  }
  if (source_.memory != nullptr && source_.memory->read(address, out)) return {};
  return source_.is_memory_whole ? Error{ErrorKind::unreadable, "cannot be read"} : not_kept;
}

Result<Address> FrameInputs::cfa() {
  const Stack& stack = *evaluation_.stack;
  if (hop_ != 0) return optimized_out;
  evaluation_.depends_on_thread = true;
  if (!stack.registers.covers(index_)) return not_kept;
  const std::optional<Address> sp = stack.registers.find(index_ + 1, source_.architecture->sp);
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
  const uint8_t fp = source_.architecture->fp;
  if (base && is_interrupted() && dwarf::register_of(expression) == fp) {
    const AddressRange frame{
        evaluation_.stack->registers.find(index_, source_.architecture->sp).value_or(0),
        cfa().value_or(UINT64_MAX)};
    if (!frame.contains(*base)) return outside_frame;
  }
  return base;
}

Result<uint64_t> FrameInputs::entry_value(dwarf::ArgumentKey argument) {
  ValueContext& context = *evaluation_.context;
  if (context.entry_values.empty()) {
    UNSPOOL_TRY(slots,
                context.arena.array<ValueContext::EntryValue>(ValueContext::entry_value_count));
    context.entry_values = slots;
  }
  uint64_t question = to_address(evaluation_.stack->registers.changes.data());
  for (const uint64_t part :
       {index_, hop_, argument.number * 2 + static_cast<uint64_t>(argument.kind)})
    question = mix(mix(question) ^ part);
  ValueContext::EntryValue& slot =
      context.entry_values[(question >> 32) % context.entry_values.size()];
  if (slot.question == question) {
    evaluation_.depends_on_thread |= slot.depends_on_thread;
    return slot.problem == nullptr ? Result(slot.value) : Error{ErrorKind::not_found, slot.problem};
  }
  evaluation_.has_met_limit |= evaluation_.callers_left == 0 || evaluation_.calls_left == 0;
  if (evaluation_.has_met_limit) return optimized_out;
  --evaluation_.calls_left;
  --evaluation_.callers_left;
  const Result<uint64_t> value = ask_caller(argument);
  ++evaluation_.callers_left;
  if (!evaluation_.has_met_limit)
    slot = {question, value.value_or(0), value.error().message, evaluation_.depends_on_thread};
  return value;
}

Result<uint64_t> FrameInputs::ask_caller(dwarf::ArgumentKey argument) {
  if (code_.additions != nullptr && code_.additions->may_lack_tail_calls) return optimized_out;
  const bool is_tail_call = hop_ < hop_count_;
  FrameInputs caller(evaluation_, is_tail_call ? index_ : index_ + 1, is_tail_call ? hop_ + 1 : 0);
  const unwind::TraceEntry& entry = caller.code_.entry;
  if (caller.function_ == nullptr || !entry.address.is_return_address() || entry.guessed)
    return optimized_out;
  const PassedArguments::Passing passing =
      evaluation_.context->passed.find(caller.code_, is_tail_call, code_, argument);
  UNSPOOL_TRY(expression, passing.value);
  if (passing.pointer &&
      dwarf::compute(*passing.pointer, caller).value_or(0) != to_process(*function_->entry.start))
    return optimized_out;
  return dwarf::compute(expression, caller);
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
