#include "tools/triage/signature.hpp"

#include <algorithm>

#include "base/md5.hpp"
#include "base/text.hpp"
#include "report/waits/wait_text.hpp"
#include "tools/formatted.hpp"
#include "tools/saved_report.hpp"
#include "tools/triage/stable_name.hpp"

namespace unspool::tools::triage {
namespace {

using report::Cause;

constexpr size_t usual_depth = 3;
/// Enough to get past the frames of abort and throw where they cannot be told from the program's.
constexpr size_t blind_depth = 12;
constexpr uint64_t fewest_turns_to_blame = 128;
constexpr std::string_view overflow_kind = "stack overflow";

bool is_raised(const Cause& cause) { return cause.code <= 0 && !cause.sender; }
bool is_run_time(const Step& step) { return step.call->role >= Role::run_time; }
bool is_abort(const Step& step) { return is_run_time(step) && step.call->name.ends_with("abort"); }
bool is_terminating(const Step& step) {
  const std::string_view name = step.call->name;
  return is_run_time(step) && (name.ends_with("terminate") || name == "__gxx_personality_v0");
}

/// The condition in glibc's message of a failed `assert`, without blanks; else empty.
std::string failed_condition(std::string_view message) {
  constexpr std::string_view opening = ": Assertion `";
  const size_t start = message.find(opening);
  // Which of the allocator's own assertions notices a damaged heap is chance.
  if (start == message.npos || contains(first_chars(message, start), " malloc.c:")) return {};
  std::string condition(
      drop_chars(first_chars(message, message.rfind("' failed")), start + opening.size()));
  std::erase_if(condition, [](char letter) { return letter == ' ' || letter == '\n'; });
  return condition;
}

std::string kind_of(const Cause& cause) {
  if (cause.stack_overflow) return std::string(overflow_kind);
  // The register that holds a wild pointer decides which of the two x86-64 sends.
  const int signal = cause.signal == SIGBUS && cause.code == SI_KERNEL ? SIGSEGV : cause.signal;
  std::string kind(report::signal_name(signal));
  if (kind.empty()) kind = formatted("signal {}", signal);
  if (cause.sender) return kind + " from outside";
  if (!cause.exception_type.empty())
    return kind + " exception " + stable_name(cause.exception_type);
  const std::string condition = failed_condition(cause.abort_message);
  return condition.empty() ? kind : formatted("{} assert {}", kind, condition);
}

/// Whether a signal handler only passes on the trouble of what it has interrupted.
bool passes_on(const Steps& handler, const Cause* cause) {
  const Steps own = program_steps(handler);
  if (own.empty()) return true;
  if (cause == nullptr || !is_raised(*cause)) return false;
  const NamedCall& top = *own.front().call;
  if (top.name.empty()) return true;
  const bool has_failed_assertion = contains(cause->abort_message, ": " + top.name + ':') ||
                                    contains(cause->abort_message, ' ' + top.name + '(');
  return is_run_time(handler.front()) && !has_failed_assertion;
}

/// Finds a terminate handler's end where the C++ library's file is not at hand to name it.
void drop_terminate_handler(Steps& steps) {
  const auto library = std::ranges::find_if(
      steps, [](const Step& step) { return is_cxx_library(step.call->module); });
  if (library != steps.end() && library->call->name.empty() &&
      !std::all_of(library, steps.end(), is_run_time)) {
    steps.erase(steps.begin(), library);
  }
}

size_t depth_for(const Steps& steps, const NamedCall& top, const Cause* cause) {
  // The return address is what has been overwritten.
  const bool is_smashed = cause != nullptr && contains(cause->abort_message, "stack smashing");
  const bool is_static = std::ranges::none_of(steps, is_run_time);
  if (top.name.empty() && (is_static || (cause != nullptr && is_raised(*cause) && !is_smashed)))
    return blind_depth;
  return is_smashed ? 1 : usual_depth;
}

Signature of_system_code(std::string kind, const Steps& steps) {
  Calls calls;
  for (const Step& step : steps) {
    // The program's `_start` moves with each build, and inlined calls come with debug files.
    const NamedCall& call = *step.call;
    const auto is_same = [&](const NamedCall* other) { return other->place() == call.place(); };
    if (calls.size() < blind_depth && call.name != "_start" && std::ranges::none_of(calls, is_same))
      calls.push_back(&call);
  }
  return {std::move(kind), calls, calls.empty() ? Basis::nothing : Basis::system_offsets};
}

Signature of_thread(std::string kind, const report::Thread& thread, ReportNamer& namer) {
  const Cause* cause = thread.cause;
  std::vector<Steps> parts = steps_of(thread, namer);
  size_t part = 0;
  while (part + 1 < parts.size() && passes_on(parts[part], cause)) ++part;
  Steps steps = std::move(parts[part]);
  if (cause != nullptr && !cause->exception_type.empty()) drop_terminate_handler(steps);
  Steps own = program_steps(steps);
  if (!thread.throw_site.empty()) {
    Steps thrower = program_steps(steps_of({.trace = thread.throw_site}, namer).front());
    if (!thrower.empty()) own = std::move(thrower);
  }
  if (own.empty()) return of_system_code(std::move(kind), steps);

  Calls calls;
  const bool was_handled = part != 0 && cause != nullptr;
  if (kind == overflow_kind || was_handled) {
    // After a handler, only the depth is left to tell of an overflow.
    Recursion recursion = main_recursion(own);
    if (recursion.turns >= SavedReport::outline_repeats) kind = overflow_kind;
    // Otherwise one large frame has done it, and the recursion only happens to be there.
    const auto is_top = [&](const NamedCall* call) {
      return call->identity == own.front().call->identity;
    };
    if (kind == overflow_kind && (recursion.turns >= fewest_turns_to_blame ||
                                  std::ranges::any_of(recursion.members, is_top)))
      calls = std::move(recursion.members);
  }
  // A saved report has the fault itself. A core has the handler's abort, and most faults are this.
  if (was_handled && kind == "SIGABRT" && std::ranges::none_of(steps, is_abort)) kind = "SIGSEGV";
  if (calls.empty())
    calls = top_calls(without_recursion(own), depth_for(steps, *own.front().call, cause));
  const bool has_unnamed =
      std::ranges::any_of(calls, [](const NamedCall* call) { return call->name.empty(); });
  const bool lacks_exception = kind == "SIGABRT" && std::ranges::any_of(steps, is_terminating);
  return {std::move(kind), calls, has_unnamed ? Basis::offsets : Basis::names, lacks_exception};
}

/// Which thread of a circle comes first is chance, so the least of their signatures counts.
std::optional<Signature> of_deadlock(ReportNamer& namer) {
  const report::Report& report = namer.report();
  std::optional<Signature> least;
  report::WaitText(report, nullptr).for_each_deadlock([&](const report::Thread& first) {
    const report::Thread* thread = &first;
    for (size_t count = 0; count < report::WaitText::max_shown_threads; ++count) {
      Signature signature = of_thread("deadlock", *thread, namer);
      if (!least || signature.text() < least->text()) least = std::move(signature);
      const auto owner =
          std::ranges::find(report.threads, thread->wait->owner, &report::Thread::id);
      if (owner == report.threads.end() || &*owner == &first || owner->wait == nullptr) break;
      thread = &*owner;
    }
  });
  return least;
}

}  // namespace

std::string Signature::places() const {
  std::string lines;
  for (const NamedCall* call : calls)
    lines +=
        (call->name.empty() || basis == Basis::system_offsets ? call->place() : call->name) + '\n';
  return lines;
}

std::string Signature::hash() const {
  const Md5 digest = md5_of(as_bytes(text()));
  return digits_of(Bytes(digest).first(8));
}

Signature signature_of(ReportNamer& namer) {
  const report::Report& report = namer.report();
  if (const Cause* cause = report.cause())
    return of_thread(kind_of(*cause), report.threads.front(), namer);
  if (std::optional<Signature> deadlock = of_deadlock(namer)) return std::move(*deadlock);
  return of_thread("no crash", report.threads.empty() ? report::Thread() : report.threads.front(),
                   namer);
}

}  // namespace unspool::tools::triage
