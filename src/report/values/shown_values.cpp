#include "report/values/shown_values.hpp"

#include "base/text.hpp"
#include "report/code_owner.hpp"
#include "report/folding.hpp"

namespace unspool::report {
namespace {

using resolve::Value;

/// Fills lines with items, and breaks them between two.
class Filler {
 public:
  Filler(Writer& out, std::string_view heading, std::string_view separator)
      : out_(out), heading_(heading), separator_(separator) {}
  Filler(const Filler&) = delete;
  Filler& operator=(const Filler&) = delete;
  ~Filler() { out_.text(column_ != 0 ? "\n" : ""); }

  void add(std::string_view item) {
    constexpr size_t width = 100;
    constexpr std::string_view spaces = "                    ";
    if (column_ == 0) {
      out_.text(heading_);
      column_ = heading_.size();
    } else if (column_ + 2 * separator_.size() + 1 + item.size() > width) {
      out_.text(separator_).character('\n').text(first_chars(spaces, heading_.size()));
      column_ = heading_.size();
    } else {
      out_.text(separator_).character(' ');
      column_ += separator_.size() + 1;
    }
    out_.text(item);
    column_ += item.size();
  }

 private:
  Writer& out_;
  std::string_view heading_;
  std::string_view separator_;
  size_t column_ = 0;
};

}  // namespace

Result<std::span<const Value>> values_of(const Report& report, resolve::Resolver& resolver,
                                         std::span<const Thread* const> threads, size_t index,
                                         const resolve::ShownCall& shown) {
  const Thread& first = *threads.front();
  resolve::ValueReader* reader = resolver.values();
  if (reader == nullptr || report.values == resolve::ValueLevel::none ||
      report.architecture == nullptr || first.frame_registers.changes.empty() ||
      shown.frame.module == nullptr || shown.call.file.empty() ||
      (first.cause == nullptr && owner_of(shown) != CodeOwner::program)) {
    return std::span<const Value>();
  }
  return reader->read({index, shown.hop, shown.depth, shown.call.line}, threads.size(),
                      [threads](size_t number) { return threads[number]->stack(); });
}

void read_all_values(const Report& report, resolve::Resolver& resolver, const Thread& thread) {
  for_each_run(thread, &resolver, [&](const Run& run) {
    if (run.entries.empty() || !thread.frame_registers.covers(run.index_in(thread))) return;
    size_t index = run.index_in(thread);
    run.resolve(resolver, [&](const resolve::ResolvedFrame& frame) {
      for_each_native_call(frame, [&](const resolve::ShownCall& shown) {
        static_cast<void>(values_of(report, resolver, std::array{&thread}, index, shown));
      });
      ++index;
    });
  });
}

void print_values(Writer& out, std::span<const Value> values) {
  for (const bool are_arguments : {true, false}) {
    Filler lines(out, are_arguments ? "          " : "          locals: ", ",");
    for (const Value& value : values) {
      if (value.is_argument != are_arguments) continue;
      FixedString<2 * resolve::ValueReader::max_value_size> item;
      value.print(item.text(value.name).character('='));
      lines.add(item.view());
    }
  }
}

void print_values(JsonObject& call, std::span<const Value> values) {
  for (const bool are_arguments : {true, false}) {
    if (std::ranges::count(values, are_arguments, &Value::is_argument) == 0) continue;
    JsonList list(call.key(are_arguments ? "arguments" : "locals"));
    for (const Value& value : values) {
      if (value.is_argument != are_arguments) continue;
      JsonObject item(list.next());
      item.text("name", value.name);
      item.text("value", value.text);
      item.text("problem", value.problem);
      item.text("on_entry", value.on_entry);
    }
  }
}

void print_registers(Writer& out, const Report& report, resolve::Resolver& resolver,
                     const Thread& thread) {
  if (!thread.registers || report.architecture == nullptr) return;
  Filler lines(out, "  registers: ", "");
  for (size_t index = 0; index < report.architecture->register_count; ++index) {
    const uint64_t value = (*thread.registers)[index];
    FixedString<256> item;
    item.text(report.architecture->register_names[index]).text("=0x").hex(value);
    // The first frame has said where pc is.
    const bool is_named = resolver.values() != nullptr && index != report.architecture->pc;
    if (const std::string_view name = is_named ? resolver.values()->symbol_at(value) : "";
        !name.empty())
      item.text(" <").text(name).character('>');
    lines.add(item.view());
  }
}

void print_saved_stack(JsonObject& object, const Thread& thread) {
  if (thread.frame_registers.changes.empty()) return;
  JsonObject stack(object.key("stack"));
  {
    JsonList changes(stack.key("registers"));
    for (const unwind::RegisterChange& change : thread.frame_registers.changes) {
      JsonObject item(changes.next());
      item.key("frame").decimal(change.frame);
      if (change.column != unwind::RegisterChange::every_column)
        item.key("number").decimal(change.column);
      if (change.is_known) item.address("value", change.value);
    }
  }
  JsonList copies(stack.key("memory"));
  for (const resolve::KeptBytes& copy : thread.stack_copies) {
    JsonObject item(copies.next());
    item.address("start", copy.start);
    item.bytes("bytes", copy.bytes);
  }
}

}  // namespace unspool::report
