#include "tools/logs/log_filter.hpp"

#include <algorithm>
#include <tuple>

#include "base/system.hpp"
#include "base/text.hpp"
#include "report/text/abridged_names.hpp"
#include "report/text/short_names.hpp"
#include "symbolize/binary.hpp"
#include "tools/formatted.hpp"
#include "tools/logs/line_inserter.hpp"
#include "tools/logs/log_code.hpp"
#include "tools/logs/log_layout.hpp"
#include "tools/logs/log_messages.hpp"

namespace unspool::tools {
namespace {

constexpr size_t most_warnings = 32;
constexpr const char* no_program =
    "the log does not say where the program is, as when it sets a process title (see --exe)";
constexpr const char* no_module =
    "some frames have only an address, and neither a file nor an offset";

/// Modules are loaded at whole pages, so this rules out most symbols of the same name.
bool could_be_loaded_at(FileAddress in_file, std::optional<uint64_t> in_process) {
  return !in_process || (*in_process - in_file) % sys::min_page_size == 0;
}

bool is_library(const symbolize::Binary& binary) {
  const elf::Image& image = binary.file().image;
  return image.type() == ET_DYN && !image.find_segment(PT_INTERP);
}

/// Visits those of the first lines, until `visit` returns false.
void visit_entries(std::string_view text, FunctionRef<bool(const LogEntry&)> visit) {
  constexpr int most_lines = 128;
  text = first_chars(text, size_t{64} << 10);
  for (int count = 0; count < most_lines && !text.empty(); ++count) {
    const std::string line = with_plain_spaces(take_until(text, '\n'));
    if (!std::ranges::all_of(find_log_entries(line), visit)) return;
  }
}

using Calls = std::vector<symbolize::Call>;

Calls calls_at(symbolize::Binary& binary, FileAddress address) {
  Calls calls;
  // A failure is described in a call.
  static_cast<void>(
      binary.calls_at(address, [&](const symbolize::Call& call) { calls.push_back(call); }));
  return calls;
}

/// Leaves of `calls` what is true of `others` too. Returns whether something was lost.
bool keep_common(Calls& calls, const Calls& others) {
  const auto shown = [](const symbolize::Call& call) {
    return std::tie(call.function, call.file, call.line);
  };
  if (std::ranges::equal(calls, others, {}, shown, shown)) return false;
  const std::string_view function = calls.back().function;
  calls.clear();
  if (!function.empty() && function == others.back().function)
    calls.push_back({.function = function});
  return true;
}

}  // namespace

void LogFilter::filter(std::string_view line, Writer& out, std::string_view following) {
  LineInserter names(line, out);
  size_t copied = 0;
  const size_t bare_before = progress_.bare_count;
  locator_.start_line();
  const std::string plain = with_plain_spaces(line);
  const std::vector<LogEntry> entries = find_log_entries(plain);
  for (const LogEntry& entry : entries) {
    names.copy(original_start(names.rest(), entry.end - copied).size());
    copied = entry.end;
    const bool is_named = drop_chars(plain, copied).starts_with(name_arrow);
    progress_.has_named |= is_named;
    if (const auto* frame = std::get_if<LogFrame>(&entry.content)) {
      const bool follows_trampoline = std::exchange(
          progress_.follows_trampoline, frame->offset == 0 && is_trampoline_symbol(frame->symbol));
      if (!is_named) annotate(*frame, follows_trampoline, names);
    } else {
      // A frame that has its name still tells of the next ones.
      const Finding finding = locator_.locate(entry, [&](FunctionRef<bool(const LogEntry&)> visit) {
        if (std::all_of(&entry + 1, entries.data() + entries.size(), visit))
          visit_entries(following, visit);
      });
      if (!is_named) annotate(finding, names);
    }
  }
  constexpr size_t shortest_trace = 3;
  progress_.bare_run = progress_.bare_count == bare_before ? 0 : progress_.bare_run + 1;
  progress_.has_bare_run |= progress_.bare_run == shortest_trace;
}

void LogFilter::finish(const std::string& log_name) {
  if (progress_.bare_count != 0 && (progress_.frame_count != 0 || progress_.has_bare_run)) {
    note_problem(progress_.has_bare_program_address ? no_program : no_module);
    progress_.frame_count += progress_.bare_count;
  }
  locator_.end_log();
  const Progress log = std::exchange(progress_, {});
  if (log.frame_count == 0 || log.has_named) return;
  warn_(formatted("{} has {} {}, and none could be named: {}", log_name, log.frame_count,
                  log.frame_count == 1 ? "frame" : "frames", log.first_problem));
}

void LogFilter::annotate(const LogFrame& frame, bool follows_trampoline, Writer& out) {
  const std::vector<std::string_view> paths = possible_paths(frame.before);
  std::string path(paths.empty() ? "" : paths.front());
  bool is_first = true;
  const auto print = [&](const symbolize::Call& call) { print_call(call, path, is_first, out); };

  if (const elf::BuildId build_id = build_id_of(frame, path); !build_id.empty()) {
    ++progress_.frame_count;
    symbolizer_.calls_at({.path = path, .build_id = build_id},
                         frame.offset - (frame.is_return_address ? 1 : 0), print);
    return;
  }
  symbolize::Binary* binary = binary_of(frame, path);
  if (binary == nullptr) return explain_missing(frame, path);
  const std::optional<FileAddress> address = locate(frame, *binary);
  if (!address || (binary == program_ && !is_code(*binary, *address))) {
    if (frame.is_bare) return;
    ++progress_.frame_count;
    return note_problem(other_build(path));
  }
  ++progress_.frame_count;
  bool is_return_address = frame.is_return_address;
  if (frame.address) {
    progress_.follows_trampoline = is_signal_trampoline(*binary, *address);
    const bool is_at_signal = follows_trampoline || progress_.follows_trampoline;
    const bool is_stray = !is_at_signal && follows_no_call(*binary, *address);
    is_return_address = !is_at_signal && !is_stray;
    // A handler may add the faulting instruction by itself, but not two.
    if (binary == program_ && std::exchange(progress_.has_stray_frame, is_stray) && is_stray)
      return note_problem(other_build(path));
  }
  // A failure has been described to `print`.
  static_cast<void>(binary->calls_at(*address - (is_return_address ? 1 : 0), print));
}

void LogFilter::annotate(const Finding& finding, Writer& out) {
  if (!finding.place && finding.problem.empty()) return;
  ++progress_.frame_count;
  if (!finding.place) return note_problem(finding.problem);
  const auto [binary, address, kind] = *finding.place;
  const std::string path(binary->file().path);
  Calls calls = calls_at(*binary, address - (kind == AddressKind::return_address ? 1 : 0));
  if (kind == AddressKind::either && keep_common(calls, calls_at(*binary, address - 1)))
    note_problem("a frame has no line, since it may or may not be one that a signal interrupted");
  bool is_first = true;
  for (const symbolize::Call& call : calls) print_call(call, path, is_first, out);
}

void LogFilter::print_call(const symbolize::Call& call, const std::string& path, bool& is_first,
                           Writer& out) {
  if (call.function.empty() && call.file.empty() && is_first)
    return note_problem(formatted("{}: {}", path, call.problem));
  progress_.has_named = true;
  out.text(std::exchange(is_first, false) ? name_arrow : ", inlined in ");
  const std::string_view name = call.function.empty() ? "??" : call.function;
  abridges_names_ ? report::print_abridged_name(out, name, report::widest_name)
                  : report::print_short_name(out, name);
  if (!call.file.empty()) out.text(" at ").printable(call.file);
  if (call.line != 0) out.character(':').decimal(call.line);
}

/// `path` is the likeliest reading of the frame's, and becomes that of the result.
symbolize::Binary* LogFilter::binary_of(const LogFrame& frame, std::string& path) {
  symbolize::Binary* binary = nullptr;
  for (const std::string_view candidate : possible_paths(frame.before)) {
    binary = files_.open_by_path(candidate);
    if (binary == nullptr) continue;
    path = candidate;
    break;
  }
  if (program_ == nullptr || frame.is_in_text || has_library_name(path) ||
      (binary != nullptr && (is_library(*binary) || fits_better(frame, *binary))))
    return binary;
  // Only a program at a fixed place has its frames without an offset.
  if (frame.is_bare && program_->file().image.type() != ET_EXEC) return binary;
  path = program_->file().path;
  return program_;
}

/// A log may hold other programs' frames too, and a title may end in some program's path.
bool LogFilter::fits_better(const LogFrame& frame, symbolize::Binary& binary) {
  const auto fits = [&](symbolize::Binary& candidate) {
    const std::optional<FileAddress> address = locate(frame, candidate);
    return address && is_code(candidate, *address) && !follows_no_call(candidate, *address);
  };
  const std::string_view path = binary.file().path;
  const bool is_plainly_another =
      frame.before == path && !base_name(program_->file().path).starts_with(base_name(path));
  return is_plainly_another || (fits(binary) && !fits(*program_));
}

void LogFilter::explain_missing(const LogFrame& frame, const std::string& path) {
  // Programs are linked for such addresses. An index is lower, and what the loader places higher.
  constexpr AddressRange fixed_programs{0x10000, uint64_t{1} << 32};
  if (process::is_path_of_vdso(path)) return;
  if (frame.is_bare && path.find('/') == std::string::npos) {
    const bool is_programs = fixed_programs.contains(frame.offset);
    if (frame.is_in_text ||
        !(is_programs || (frame.before.empty() && frame.offset >= fixed_programs.end)))
      return;
    ++progress_.bare_count;
    progress_.has_bare_program_address |= is_programs;
    return;
  }
  ++progress_.frame_count;
  if (has_library_name(path))
    return note_problem(formatted("cannot read {} (see --debug-dir and --sysroot)", path));
  if (path.find('/') != std::string::npos)
    return note_problem(formatted("cannot read {} (see --exe, --debug-dir and --sysroot)", path));
  note_problem(no_program);
}

elf::BuildId LogFilter::build_id_of(const LogFrame& frame, const std::string& path) {
  if (!frame.build_id.empty()) {
    if (build_ids_.size() == most_modules) build_ids_.clear();
    return build_ids_[path] = frame.build_id;
  }
  // glibc's forms have no build ID, and may be from another run than the last one that had.
  const auto known = frame.address ? build_ids_.end() : build_ids_.find(path);
  return known == build_ids_.end() ? elf::BuildId() : known->second;
}

std::optional<FileAddress> LogFilter::locate(const LogFrame& frame, symbolize::Binary& binary) {
  if (frame.symbol.empty()) return frame.offset;
  const auto [entry, is_new] = symbols_.try_emplace(&binary);
  Symbols& symbols = entry->second;
  if (is_new) {
    binary.for_each_symbol([&](const symbolize::Symbol& symbol) {
      symbols.emplace(symbol.name.substr(0, symbol.name.find('@')), symbol.start);
      return true;
    });
  }
  std::optional<FileAddress> found;
  for (auto [symbol, end] = symbols.equal_range(frame.symbol); symbol != end; ++symbol) {
    const FileAddress address = symbol->second + frame.offset;
    if (!could_be_loaded_at(address, frame.address)) continue;
    if (found && *found != address) return std::nullopt;
    found = address;
  }
  return found;
}

void LogFilter::note_problem(const std::string& message) {
  if (progress_.first_problem.empty()) progress_.first_problem = message;
  if (warnings_.size() == most_warnings || std::ranges::count(warnings_, message) != 0) return;
  warnings_.push_back(message);
  warn_(message);
}

}  // namespace unspool::tools
