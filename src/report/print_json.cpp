#include "report/folding.hpp"
#include "report/json_names.hpp"
#include "report/print.hpp"
#include "report/values/shown_values.hpp"
#include "report/waits/wait_text.hpp"

namespace unspool::report {
namespace {

/// Of the images of generated code in one report, so that it stays small enough to be read.
constexpr size_t max_saved_images_size = size_t{32} << 20;

void print_json_cause(Writer& out, const Cause& cause) {
  JsonObject object(out);
  object.key("signal").signed_decimal(cause.signal);
  object.text("signal_name", signal_name(cause.signal));
  object.key("code").signed_decimal(cause.code);
  FixedString<8192> description;
  print_cause(description, cause);
  object.text("description", description.view());
  if (cause.address) object.address("address", *cause.address);
  if (cause.access != arch::FaultAccess::unknown) {
    object.text("access", access_names[static_cast<size_t>(cause.access)]);
  }
  if (cause.wild_pointer) {
    object.address("wild_pointer", cause.wild_pointer->value);
    object.text("wild_pointer_register", cause.wild_pointer->holder);
  }
  object.flag("stack_overflow", cause.stack_overflow);
  if (cause.system_call) object.key("system_call").signed_decimal(*cause.system_call);
  if (cause.sender) object.key("sender").signed_decimal(*cause.sender);
  object.text("sender_name", cause.sender_name);
  object.text("exception_type", cause.exception_type);
  object.text("exception_what", cause.exception_what);
  object.text("abort_message", cause.abort_message);
}

void print_annotations(JsonObject& object, Annotations annotations) {
  if (annotations.empty()) return;
  JsonObject members(object.key("annotations"));
  for (const Annotation& one : annotations) members.key(one.key).json_string(one.value);
}

void print_texts(JsonObject& object, std::string_view name,
                 std::span<const std::string_view> texts) {
  if (texts.empty()) return;
  JsonList list(object.key(name));
  for (const std::string_view text : texts) list.next().json_string(text);
}

void print_functions(JsonObject& object, std::span<const AddressRange> functions) {
  if (functions.empty()) return;
  JsonList list(object.key("functions"));
  for (const AddressRange function : functions) {
    JsonObject item(list.next());
    item.address("start", function.start);
    item.address("end", function.end);
  }
}

bool has_frames(const Report& report, const process::Module& module) {
  bool is_found = false;
  report.for_each_module_with_frames(
      [&](size_t index) { is_found = is_found || &report.modules[index] == &module; });
  return is_found;
}

void print_module(Writer& out, const Report& report, const process::Module& module,
                  size_t& image_allowance) {
  JsonObject object(out);
  object.text("path", module.path);
  object.address("start", module.range.start);
  object.address("end", module.range.end);
  object.address("bias", module.bias);
  object.bytes("build_id", module.build_id.bytes());
  // No file would give a reader its names.
  const bool is_generated = module.path.starts_with(process::generated_code_path);
  if ((is_generated && module.image.size() <= image_allowance) ||
      (process::is_path_of_vdso(module.path) && has_frames(report, module))) {
    object.bytes("image", module.image);
    if (is_generated) image_allowance -= module.image.size();
  }
  object.text("function", module.function);
}

void print_call(JsonObject& object, const symbolize::Call& call) {
  object.text("function", call.function);
  if (call.linkage_name != call.function) object.text("linkage_name", call.linkage_name);
  object.text("file", call.file);
  if (call.line != 0) object.key("line").decimal(call.line);
  if (call.column != 0) object.key("column").decimal(call.column);
  object.flag("inlined", call.inlined);
  object.text("problem", call.problem);
}

void print_entry(JsonObject& object, const unwind::TraceEntry& entry) {
  object.address("address", entry.address.value);
  object.flag("exact", !entry.address.is_return_address());
  object.flag("guessed", entry.guessed);
  object.flag("uncalled", entry.address.kind == unwind::AddressKind::uncalled);
}

void print_repeats(JsonList& list, size_t turn, uint64_t times) {
  if (times == 0) return;
  JsonObject repeat(list.next());
  repeat.key("repeat").decimal(turn);
  repeat.key("times").decimal(times);
}

void print_interpreted(JsonObject& object, process::InterpretedRun calls) {
  if (calls.empty()) return;
  JsonList list(object.key("interpreted"));
  for_each_turn(calls, [&](process::InterpretedRun turn, uint64_t repeats) {
    for (const process::InterpretedCall* call : turn) {
      JsonObject item(list.next());
      item.text("language", call->language);
      item.text("function", call->function);
      item.text("file", call->file);
      if (call->line != 0) item.key("line").decimal(call->line);
    }
    print_repeats(list, turn.size(), repeats);
  });
}

/// Adds the values of one of a frame's calls to its object.
using ValuePrinter = FunctionRef<void(JsonObject&, const resolve::ShownCall&)>;

void print_frame(Writer& out, const resolve::ResolvedFrame& frame, size_t hop, ValuePrinter values);

void print_additions(JsonObject& object, const resolve::Additions& additions, ValuePrinter values) {
  print_interpreted(object, additions.interpreted);
  if (additions.sharer_count != 0) {
    object.key("sharers").decimal(additions.sharer_count);
    JsonList names(object.key("shared_with"));
    for (const std::string_view name : additions.shared_with) names.next().json_string(name);
  }
  object.flag("may_lack_tail_calls", additions.may_lack_tail_calls);
  if (additions.tail_calls.empty()) return;
  JsonList frames(object.key("tail_calls"));
  for (size_t index = 0; index < additions.tail_calls.size(); ++index)
    print_frame(frames.next(), additions.tail_calls[index], index + 1, values);
}

void print_frame(Writer& out, const resolve::ResolvedFrame& frame, size_t hop,
                 ValuePrinter values) {
  JsonObject object(out);
  print_entry(object, frame.entry);
  if (frame.module != nullptr) {
    object.text("module", frame.module->path);
    object.address("offset", frame.offset());
  }
  {
    JsonList calls(object.key("calls"));
    for (size_t depth = 0; depth < frame.calls.size(); ++depth) {
      JsonObject call(calls.next());
      print_call(call, frame.calls[depth]);
      values(call, resolve::native_call(frame, hop, depth));
    }
  }
  if (frame.additions != nullptr) print_additions(object, *frame.additions, values);
}

struct JsonPrinter {
  const Report& report;
  /// Null for a raw report.
  resolve::Resolver* resolver;
  WaitText waits{report, resolver};

  void print_entries(JsonList& frames, const Thread& thread, const Run& run) const {
    if (resolver != nullptr) {
      size_t index = run.index_in(thread);
      const auto values = [&](JsonObject& call, const resolve::ShownCall& shown) {
        print_values(call,
                     values_of(report, *resolver, std::array{&thread}, index, shown).value_or({}));
      };
      return run.resolve(*resolver, [&](const resolve::ResolvedFrame& frame) {
        print_frame(frames.next(), frame, 0, values);
        ++index;
      });
    }
    for (const unwind::TraceEntry& entry : run.entries) {
      JsonObject object(frames.next());
      print_entry(object, entry);
      if (entry.interpreted != 0)
        print_interpreted(object, report.interpreted->run(entry.interpreted));
    }
  }

  void print_frames(Writer& out, const Thread& thread) const {
    JsonList frames(out);
    for_each_run(thread, resolver, [&](const Run& run) {
      print_entries(frames, thread, run);
      if (run.omitted != 0) JsonObject(frames.next()).key("omitted").decimal(run.omitted);
      print_repeats(frames, run.entries.size(), run.repeats);
    });
  }

  void print_deadlocks(JsonObject& object) {
    std::optional<JsonList> deadlocks;
    waits.for_each_deadlock([&](const Thread& first) {
      if (!deadlocks) deadlocks.emplace(object.key("deadlocks"));
      JsonObject item(deadlocks->next());
      waits.print_deadlock(item, first);
    });
  }

  void print_thread(Writer& out, const Thread& thread) {
    JsonObject object(out);
    object.key("id").signed_decimal(thread.id);
    object.text("name", thread.name);
    print_annotations(object, thread.annotations);
    if (thread.cause != nullptr) print_json_cause(object.key("cause"), *thread.cause);
    if (thread.registers && report.architecture != nullptr) {
      JsonObject registers(object.key("registers"));
      for (size_t index = 0; index < report.architecture->register_count; ++index) {
        registers.address(report.architecture->register_names[index], (*thread.registers)[index]);
      }
    }
    print_frames(object.key("frames"), thread);
    object.text("stop", stop_names[static_cast<size_t>(thread.stop)]);
    object.text("problem", thread.problem);
    if (thread.interpreted_beyond != 0)
      print_interpreted(object, report.interpreted->run(thread.interpreted_beyond));
    object.text("interpreter_lock", thread.interpreter_lock);
    if (thread.wait != nullptr) {
      JsonObject wait(object.key("wait"));
      waits.print_wait(wait, thread);
    }
    if (!thread.throw_site.empty())
      print_frames(object.key("throw_site"), {.trace = thread.throw_site});
    if (report.saves_stacks) print_saved_stack(object, thread);
  }

  void print_warnings(JsonObject& object) {
    std::optional<JsonList> list;
    const auto add = [&](std::string_view warning) {
      if (!list) list.emplace(object.key("warnings"));
      list->next().json_string(warning);
    };
    for (const std::string_view warning : report.warnings) add(warning);
    if (resolver != nullptr) report.for_each_naming_warning(*resolver, add);
  }

  void print(Writer& out) {
    JsonObject object(out);
    object.text("format", format_name);
    object.key("version").decimal(format_version);
    if (report.architecture != nullptr) object.text("architecture", report.architecture->name);
    if (report.time != 0) object.key("time").decimal(report.time);
    {
      JsonObject process(object.key("process"));
      process.key("id").signed_decimal(report.process_id);
      process.text("name", report.process_name);
      print_texts(process, "command_line", report.command_line);
    }
    print_annotations(object, report.annotations);
    if (report.cause() != nullptr) print_json_cause(object.key("cause"), *report.cause());
    print_deadlocks(object);
    object.flag("truncated", report.truncated);
    print_warnings(object);
    {
      JsonList threads(object.key("threads"));
      for (const Thread& thread : report.threads) print_thread(threads.next(), thread);
    }
    print_functions(object, report.functions);
    JsonList modules(object.key("modules"));
    size_t image_allowance = max_saved_images_size;
    for (const process::Module& module : report.modules)
      print_module(modules.next(), report, module, image_allowance);
  }
};

}  // namespace

void print_json(Writer& out, const Report& report, resolve::Resolver& resolver) {
  JsonPrinter{report, &resolver}.print(out);
  out.character('\n');
}

void print_raw_json(Writer& out, const Report& report) {
  JsonPrinter{report, nullptr}.print(out);
  out.character('\n');
}

}  // namespace unspool::report
