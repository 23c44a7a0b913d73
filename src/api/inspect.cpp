#include <unspool/inspect.h>

#include <cerrno>

#include "api/sized_struct.hpp"
#include "api/translate.hpp"
#include "base/in_pages.hpp"
#include "crash/signals.hpp"
#include "inspect/core_report.hpp"
#include "inspect/sampler.hpp"
#include "report/print.hpp"

using namespace unspool;

struct unspool_report {
  /// Holds what the options point to, and so outlives the rest.
  ScopedArena arena;
  std::optional<symbolize::Symbolizer> symbolizer;
  std::optional<inspect::Sampler> process;
  std::optional<inspect::CoreReport> core;
  const report::Report* contents = nullptr;
  std::span<unspool_thread> threads;
  resolve::ValueLevel values{};
  /// The thread that is reading values from the core, which only one at a time may.
  std::atomic<int> core_reader{0};
};

namespace {

using Reader = FunctionRef<Result<const report::Report*>(unspool_report&, std::string_view sysroot,
                                                         const char* program)>;

Result<unspool_thread> to_public(const report::Thread& thread, Arena& arena) {
  FixedString<4096> cause;
  if (thread.cause != nullptr) report::print_cause(cause, *thread.cause);
  const bool is_whole = thread.stop == unwind::StopReason::end_of_stack;
  UNSPOOL_TRY(words, arena.copy(cause.view()));
  UNSPOOL_TRY(name, arena.copy(thread.name));
  UNSPOOL_TRY(problem, arena.copy(is_whole || !thread.problem.empty() ? thread.problem
                                                                      : describe(thread.stop)));
  return unspool_thread{thread.id, thread.cause != nullptr ? thread.cause->signal : 0, name.data(),
                        words.data(), problem.data()};
}

Status fill(unspool_report& handle, const unspool_inspect_options* given, Reader read) {
  using Options = unspool_inspect_options;
  UNSPOOL_TRY(options, api::read_sized(given, &Options::debug_dirs, &Options::debug_dir_count,
                                       &Options::sysroot, &Options::program, &Options::values));
  const std::optional<resolve::ValueLevel> values = resolve::value_level_of(options.values);
  if (!values) return sys::error_from(-EINVAL);
  handle.values = *values;
  UNSPOOL_TRY(folders,
              api::copy_folders(options.debug_dirs, options.debug_dir_count, handle.arena));
  UNSPOOL_TRY(sysroot, handle.arena.copy(
                           std::string_view(options.sysroot != nullptr ? options.sysroot : "")));
  handle.symbolizer.emplace(symbolize::SearchOptions{
      .debug_folders = folders,
      .sysroot = sysroot,
      .index_use = symbolize::index_use_in_report(*values == resolve::ValueLevel::locals)});
  UNSPOOL_TRY(contents, read(handle, sysroot, options.program));
  handle.contents = contents;
  UNSPOOL_TRY(threads, handle.arena.array<unspool_thread>(contents->threads.size()));
  handle.threads = threads;
  for (size_t index = 0; index < threads.size(); ++index) {
    UNSPOOL_TRY(thread, to_public(contents->threads[index], handle.arena));
    threads[index] = thread;
  }
  return {};
}

unspool_report* create(const unspool_inspect_options* options, const char** error, Reader read) {
  auto* handle = create_in_pages<unspool_report>();
  const Status status = handle != nullptr ? fill(*handle, options, read) : out_of_memory;
  if (status) return handle;

  unspool_report_close(handle);
  errno = api::explain(status, EINVAL, error);
  return nullptr;
}

}  // namespace

unspool_report* unspool_inspect_process(int pid, const unspool_inspect_options* options,
                                        const char** error) {
  return create(options, error,
                [pid](unspool_report& handle, std::string_view,
                      const char*) -> Result<const report::Report*> {
                  UNSPOOL_CHECK(handle.process
                                    .emplace(*handle.symbolizer,
                                             inspect::Sampler::Details{handle.values, true})
                                    .open(pid));
                  return handle.process->snapshot();
                });
}

unspool_report* unspool_inspect_core(const char* path, const unspool_inspect_options* options,
                                     const char** error) {
  return create(options, error,
                [&](unspool_report& handle, std::string_view sysroot,
                    const char* program) -> Result<const report::Report*> {
                  if (path == nullptr) return sys::error_from(-EINVAL);
                  return handle.core
                      .emplace(*handle.symbolizer, process::FileSources{sysroot}, handle.values)
                      .read(path, program);
                });
}

const unspool_thread* unspool_report_thread(const unspool_report* report, size_t index) {
  return index < report->threads.size() ? &report->threads[index] : nullptr;
}

const char* unspool_report_warning(const unspool_report* report, size_t index) {
  const report::Report& contents = *report->contents;
  return index < contents.warning_count() ? contents.warning(index).data() : nullptr;
}

int unspool_report_frames(unspool_report* report, size_t thread, unspool_frame_callback callback,
                          void* context) {
  const report::Report& contents = *report->contents;
  if (thread >= contents.threads.size()) return 0;
  int result = 0;
  contents.resolver(*report->symbolizer)
      .resolve(contents.threads[thread].trace, [&](const resolve::ResolvedFrame& frame) {
        result = api::hand_over(frame, callback, context);
        return result == 0;
      });
  const resolve::Additions beyond{
      contents.interpreted->run(contents.threads[thread].interpreted_beyond)};
  if (result == 0) result = api::hand_over({.additions = &beyond}, callback, context);
  return result;
}

int unspool_report_write(unspool_report* report, int fd, unspool_report_format format) {
  char buffer[8192];
  DescriptorWriter out(fd, buffer);
  const auto take_turns = [report](FunctionRef<void()> work) {
    while (report->core && !crash::try_to_claim(report->core_reader)) sys::call(SYS_sched_yield);
    work();
    report->core_reader = 0;
    return Status();
  };
  resolve::ModuleResolver resolver =
      report->contents->resolver(*report->symbolizer, run_unguarded, take_turns);
  if (format == UNSPOOL_REPORT_TEXT || format == UNSPOOL_REPORT_SHORT_TEXT) {
    report::print_text(out, *report->contents, resolver,
                       {.color = report::wants_color(fd),
                        .is_full = format == UNSPOOL_REPORT_TEXT,
                        .unfolding_hint = ""});
  } else if (format == UNSPOOL_REPORT_JSON) {
    report::print_json(out, *report->contents, resolver);
  } else {
    return EINVAL;
  }
  return out.flush().error().code;
}

void unspool_report_close(unspool_report* report) { destroy_in_pages(report); }
