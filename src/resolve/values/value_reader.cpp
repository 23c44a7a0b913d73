#include "resolve/values/value_reader.hpp"

#include "base/text.hpp"
#include "resolve/module_resolver.hpp"
#include "resolve/values/value_text.hpp"

namespace unspool::resolve {

using symbolize::Variable;

void Value::print(Writer& out) const {
  if (problem.empty()) {
    out.text(text);
    return;
  }
  out.character('<').text(problem).character('>');
  if (!on_entry.empty()) out.text(" (").text(on_entry).text(" on entry)");
}

Result<std::span<const Value>> ValueReader::read(const CallPlace& place, size_t count,
                                                 StackAt stack_at) {
  values_.clear();
  text_size_ = 0;
  Status status;
  UNSPOOL_CHECK(run_guarded_([&] { status = read_all(place, count, stack_at); }));
  UNSPOOL_CHECK(status);
  return std::span<const Value>(values_.span());
}

Result<ValueReader::Variables> ValueReader::variables_at(const FrameInputs& frame, size_t depth,
                                                         bool with_locals) {
  const symbolize::Function* function = frame.function();
  if (function == nullptr) return Variables();
  const uint64_t key =
      mix(mix(function->id()) ^ frame.address()) + 2 * depth + (with_locals ? 1 : 0);
  if (const Variables* known = variables_.find(key)) return *known;
  UNSPOOL_TRY(scope, function->scopes->find_in(function->entry.place.offset, frame.address()));
  for (; scope != nullptr && depth > 0; --depth) scope = scope->caller;
  if (scope == nullptr) return Error{ErrorKind::not_found, "there is no such call"};
  UNSPOOL_TRY(variables,
              read_variables(*function, *scope, frame.address(), with_locals, context_.arena));
  if (Variables* known = variables_.at(context_.arena, key)) *known = variables;
  return variables;
}

Status ValueReader::read_all(const CallPlace& place, size_t count, StackAt stack_at) {
  const Stack first = stack_at(0);
  Evaluation evaluation{&context_, &first};
  FrameInputs frame(evaluation, place.frame, place.hop);
  UNSPOOL_TRY(variables,
              variables_at(frame, place.depth, context_.source.level == ValueLevel::locals));
  if (!variables.empty() && !text_.reserve(max_text_size)) return out_of_memory;
  for (const Variable& variable : variables) {
    // Its slot holds whatever was there before.
    if (!variable.is_argument && !variable.range && variable.line > place.line) continue;
    if (text_size_ + 2 * max_value_size > max_text_size) break;
    FixedString<max_value_size> buffer;
    buffer.printable(first_chars(variable.name, ValueText::max_string_size));
    const std::string_view name = keep_for_now(buffer.view());
    Value value = read_in_all(variable, frame, count, stack_at, buffer);
    value.name = name;
    value.is_argument = variable.is_argument;
    value.text = keep_for_now(value.text);
    value.on_entry = keep_for_now(value.on_entry);
    if (!values_.push_back(value)) return out_of_memory;
  }
  return {};
}

std::string_view ValueReader::keep_for_now(std::string_view text) {
  char* copy = text_.begin() + text_size_;
  text_size_ += text.size();
  return {copy, std::ranges::copy(text, copy).out};
}

Value ValueReader::read_one(const Variable& variable, FrameInputs& frame, const Stack& stack,
                            StringWriter& buffer) {
  frame.begin(stack);
  if (!variable.type) return {.problem = variable.type.error().message};
  const auto symbol_at = [this](Address address) { return describe_symbol(address); };
  buffer.clear();
  const Status status = ValueText(buffer, frame, *context_.source.architecture, symbol_at,
                                  context_.source.level == ValueLevel::locals)
                            .print(*variable.type, frame.contents_of(variable));
  if (status) {
    buffer.mark_if_cut();
    return {.text = buffer.view()};
  }
  const Result<uint64_t> passed =
      variable.passed_in && variable.type->is_scalar()
          ? frame.entry_value({dwarf::ArgumentKey::Kind::in_register, *variable.passed_in})
          : dwarf::optimized_out;
  // What it pointed to then may be gone.
  if (passed) {
    static_cast<void>(ValueText(buffer, frame, *context_.source.architecture, symbol_at, false)
                          .print(*variable.type, dwarf::Contents::of(*passed)));
  }
  return {.problem = status.error().message, .on_entry = buffer.view()};
}

Value ValueReader::read_in_all(const Variable& variable, FrameInputs& frame, size_t count,
                               StackAt stack_at, StringWriter& buffer) {
  const Value first = read_one(variable, frame, stack_at(0), buffer);
  if (!frame.depends_on_thread()) return first;
  FixedString<max_value_size> others;
  const auto read_in = [&](size_t index) {
    return read_one(variable, frame, stack_at(index), others);
  };
  size_t same = 1;
  for (; same < count; ++same) {
    const Value next = read_in(same);
    if (next.text != first.text || next.problem != first.problem || next.on_entry != first.on_entry)
      break;
  }
  if (same == count) return first;

  constexpr size_t longest_list = 72;
  buffer.clear();
  buffer.text("<by thread: ");
  size_t listed = 0;
  for (; listed < count && buffer.view().size() < longest_list; ++listed)
    read_in(listed).print(buffer.text(listed == 0 ? "" : ", "));
  buffer.text(listed < count ? ", ...>" : ">");
  buffer.mark_if_cut();
  return {.text = buffer.view()};
}

}  // namespace unspool::resolve
