#include "cli/log_filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/system.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "report/short_names.hpp"
#include "symbolize/binary.hpp"

namespace unspool::cli {
namespace {

constexpr std::string_view arrow = " => ";
/// Bounds what a log that never ends can make us keep.
constexpr size_t most_modules = 16384;
constexpr size_t most_warnings = 32;

/// Modules are loaded at whole pages, so this rules out most symbols of the same name.
bool could_be_loaded_at(FileAddress in_file, std::optional<uint64_t> in_process) {
  return !in_process || (*in_process - in_file) % sys::min_page_size == 0;
}

}  // namespace

void LogFilter::filter(std::string_view line, Writer& out) {
  size_t copied = 0;
  for (const LogFrame& frame : find_log_frames(line)) {
    out.text(line.substr(copied, frame.end - copied));
    copied = frame.end;
    if (!line.substr(copied).starts_with(arrow)) annotate(frame, out);
  }
  out.text(line.substr(copied));
}

void LogFilter::annotate(const LogFrame& frame, Writer& out) {
  const std::vector<std::string_view> paths = possible_paths(frame.before);
  if (paths.empty()) return;
  std::string path(paths.front());
  const uint64_t step_back = frame.is_return_address ? 1 : 0;

  std::string_view lead = arrow;
  const auto print = [&](const symbolize::Frame& call) {
    if (call.function.empty() && call.file.empty() && lead == arrow) {
      return warn_once(fmt::format("{}: {}", path, call.problem));
    }
    out.text(std::exchange(lead, ", inlined in "));
    report::print_short_name(out, call.function.empty() ? "??" : call.function);
    if (!call.file.empty()) out.text(" at ").printable(call.file);
    if (call.line != 0) out.character(':').decimal(call.line);
  };

  if (const elf::BuildId build_id = build_id_of(frame, path); !build_id.empty()) {
    symbolizer_.frames_at({.path = path, .build_id = build_id}, frame.offset - step_back, print);
    return;
  }
  for (const std::string_view candidate : paths) {
    symbolize::Binary* binary = open_by_path(candidate);
    if (binary == nullptr) continue;
    path = candidate;
    const std::optional<FileAddress> address = locate(frame, *binary);
    if (!address) return warn_once(fmt::format("{} is not the build that the log is from", path));
    // A failure has been described to `print`.
    return static_cast<void>(binary->frames_at(*address - step_back, print));
  }
  if (path.find('/') != std::string::npos) {
    warn_once(fmt::format("cannot read {} (see --debug-dir and --sysroot)", path));
  }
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

symbolize::Binary* LogFilter::open_by_path(std::string_view path) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  if (path.find('\0') != std::string_view::npos) return nullptr;

  std::vector<std::string> places = {(path.starts_with('/') ? sysroot_ : "") + std::string(path)};
  for (const std::string& folder : folders_) {
    places.push_back(fmt::format("{}/{}", folder, base_name(path)));
    places.push_back(places.back() + ".debug");
  }
  for (const std::string& place : places) {
    std::error_code error;
    if (files_.size() >= most_modules || !std::filesystem::is_regular_file(place, error)) continue;
    return files_[std::string(path)] = symbolizer_.open(place.c_str()).value_or(nullptr);
  }
  return nullptr;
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

void LogFilter::warn_once(const std::string& message) {
  if (warnings_.size() == most_warnings || std::ranges::count(warnings_, message) != 0) return;
  warnings_.push_back(message);
  warn(message);
}

}  // namespace unspool::cli
