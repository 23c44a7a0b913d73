#pragma GCC visibility push(default)
#include <unspool/compat/backtrace.h>
#pragma GCC visibility pop

#include <sys/auxv.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "compat/libbacktrace/state.hpp"
#include "elf/pages.hpp"
#include "process/local/local_modules.hpp"
#include "unwind/fast/capture.hpp"

namespace unspool {
namespace {

namespace names = symbolize::this_process;
using symbolize::Call;
using symbolize::Symbol;

/// libgcc visits the null return address above the outermost frame, and libbacktrace takes 1 from
/// it. Its users know that entry: some drop the last one unseen.
constexpr uintptr_t end_of_stack = UINTPTR_MAX;
/// The error number that says to try something else.
constexpr int nothing_to_name_with = -1;

struct ErrorSink {
  void report(const char* message, int number) const {
    if (callback != nullptr) callback(data, message, number);
  }

  backtrace_error_callback callback;
  void* data;
};

const char* text_or_null(std::string_view text) { return text.empty() ? nullptr : text.data(); }

constexpr int more_data_flag = 2;
/// By libbacktrace's rule, the number of members.
constexpr int more_data_version = 4;

bool gives_more_data(const backtrace_state* state) {
  return state != nullptr && state->gives_more_data;
}

struct CallSink {
  int report(uintptr_t pc, const Call& call) const {
    backtrace_moredata more{more_data_version, data, call.discriminator, 0};
    return callback(takes_more_data ? &more : data, pc, text_or_null(call.file),
                    static_cast<int>(call.line), text_or_null(call.linkage_name));
  }

  backtrace_full_callback callback;
  void* data;
  bool takes_more_data;
};

Symbol symbol_at(backtrace_state* state, const names::Place& place, Address address, Symbol own) {
  return own.name.empty() && state != nullptr ? state->symbol_at(place, address) : own;
}

/// Whether the program is static and stripped: nothing in it has a name, not even this function.
[[gnu::noinline]] bool has_no_symbols(backtrace_state* state) {
  const auto here = reinterpret_cast<Address>(&has_no_symbols);
  bool is_nameless = false;
  const auto program = process::find_local_module(sys::auxiliary_value(AT_PHDR));
  if (!program || program->segment_address(PT_INTERP) != 0) return false;
  names::symbol_at(here, [&](const names::Place& place, const Symbol& symbol) {
    is_nameless = place.is_program && symbol_at(state, place, here, symbol).name.empty();
  });
  return is_nameless;
}

/// Reports the calls at `address` as those of `pc`.
int report_calls(backtrace_state* state, uintptr_t pc, Address address, const CallSink& sink,
                 ErrorSink errors) {
  int result = 0;
  names::calls_at(address, [&](const names::Place& place, std::span<const Call> calls) {
    if (calls[0].file.empty()) [[unlikely]] {
      if (state != nullptr && calls[0].problem == symbolize::no_debug_information.message) {
        if (const auto given = state->calls_at(place, address); !given.empty()) calls = given;
      }
      if (calls[0].linkage_name.empty() && has_no_symbols(state)) {
        return errors.report("no debug info in ELF executable", nothing_to_name_with);
      }
    }
    for (size_t index = 0; result == 0 && index < calls.size(); ++index)
      result = sink.report(pc, calls[index]);
  });
  return result;
}

/// Calls `visit(pc, address to look up)` for each frame from `site` outwards, until that returns
/// other than 0. A deep stack is captured again, into more room, only once that is needed.
template <class Visit>
int for_each_frame(const arch::CallSite& site, int skip, ErrorSink errors, const Visit& visit) {
  Address first_room[64];
  elf::Pages more_room;
  std::span<Address> room = first_room;
  const auto skipped = static_cast<size_t>(std::max(skip, 0));
  auto frame = unwind::FrameAddress::after_call(site.pc);
  for (size_t index = 0;;) {
    unwind::CaptureResult result;
    const size_t count = unwind::capture(site, room, 0, result);
    for (; index < count; ++index) {
      if (index != 0) frame = unwind::next_address(frame, room[index]);
      if (index < skipped) continue;
      const bool is_interrupted = frame.kind == unwind::AddressKind::interrupted;
      if (const int answer = visit(frame.value - (is_interrupted ? 0 : 1), frame.for_lookup()))
        return answer;
    }
    if (result.stop != unwind::StopReason::buffer_full) {
      const bool is_whole = result.stop == unwind::StopReason::end_of_stack && skipped <= count;
      return is_whole ? visit(end_of_stack, end_of_stack) : 0;
    }
    Result<elf::Pages> pages = elf::Pages::allocate(room.size_bytes() * 32);
    if (!pages) {
      errors.report("mmap", ENOMEM);
      return 0;
    }
    more_room = std::move(*pages);
    room = {reinterpret_cast<Address*>(more_room.bytes().data()), room.size() * 32};
  }
}

int report_stack(const arch::CallSite& site, backtrace_state* state, int skip, const CallSink& sink,
                 ErrorSink errors) {
  return for_each_frame(site, skip, errors, [&](uintptr_t pc, Address address) {
    if (pc == end_of_stack) return sink.report(pc, {});
    return report_calls(state, pc, address, sink, errors);
  });
}

struct Printer {
  static int print_call(void* self, uintptr_t pc, const char* file, int line,
                        const char* function) {
    std::fprintf(static_cast<Printer*>(self)->stream, "0x%" PRIxPTR " %s\n\t%s:%d\n", pc,
                 function != nullptr ? function : "???", file != nullptr ? file : "???", line);
    return 0;
  }

  static void print_error(void* self, const char* message, int number) {
    const char* program = static_cast<Printer*>(self)->program;
    std::fprintf(stderr, "%s%slibbacktrace: %s%s%s\n", program, *program != '\0' ? ": " : "",
                 message, number > 0 ? ": " : "", number > 0 ? std::strerror(number) : "");
  }

  FILE* stream;
  const char* program;
};

}  // namespace
}  // namespace unspool

using namespace unspool;

backtrace_state* backtrace_create_state(const char* program, int flags,
                                        backtrace_error_callback on_error, void* data) {
  backtrace_state* state = backtrace_state::for_file(program, (flags & more_data_flag) != 0);
  if (state == nullptr) ErrorSink{on_error, data}.report("mmap", ENOMEM);
  return state;
}

[[gnu::noinline]] int backtrace_simple(backtrace_state* /*state*/, int skip,
                                       backtrace_simple_callback on_frame,
                                       backtrace_error_callback on_error, void* data) {
  return for_each_frame(arch::call_site(), skip, {on_error, data},
                        [&](uintptr_t pc, Address) { return on_frame(data, pc); });
}

[[gnu::noinline]] int backtrace_full(backtrace_state* state, int skip,
                                     backtrace_full_callback on_call,
                                     backtrace_error_callback on_error, void* data) {
  return report_stack(arch::call_site(), state, skip, {on_call, data, gives_more_data(state)},
                      {on_error, data});
}

[[gnu::noinline]] void backtrace_print(backtrace_state* state, int skip, FILE* stream) {
  Printer printer{stream, state != nullptr ? state->path.data() : ""};
  report_stack(arch::call_site(), state, skip, {Printer::print_call, &printer, false},
               {Printer::print_error, &printer});
}

int backtrace_pcinfo(backtrace_state* state, uintptr_t pc, backtrace_full_callback on_call,
                     backtrace_error_callback on_error, void* data) {
  return report_calls(state, pc, pc, {on_call, data, gives_more_data(state)}, {on_error, data});
}

int backtrace_syminfo(backtrace_state* state, uintptr_t address,
                      backtrace_syminfo_callback on_symbol, backtrace_error_callback on_error,
                      void* data) {
  names::symbol_at(address, [&](const names::Place& place, const Symbol& own) {
    const Symbol symbol = symbol_at(state, place, address, own);
    if (symbol.name.empty() && has_no_symbols(state)) {
      ErrorSink{on_error, data}.report("no symbol table in ELF executable", nothing_to_name_with);
    } else {
      backtrace_moredata more{more_data_version, data, 0, 0};
      on_symbol(gives_more_data(state) ? &more : data, address, text_or_null(symbol.name),
                symbol.start, symbol.size);
    }
  });
  return 1;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ALSO_FOR_LIBSTDCXX(name) \
  extern "C" [[gnu::alias(#name), gnu::visibility("default")]] decltype(name) __glibcxx_##name
// NOLINTEND(bugprone-macro-parentheses)
ALSO_FOR_LIBSTDCXX(backtrace_create_state);
ALSO_FOR_LIBSTDCXX(backtrace_simple);
ALSO_FOR_LIBSTDCXX(backtrace_pcinfo);
ALSO_FOR_LIBSTDCXX(backtrace_syminfo);
