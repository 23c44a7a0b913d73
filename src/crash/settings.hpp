#pragma once

#include <optional>
#include <string_view>

#include "base/arena.hpp"
#include "crash/clock.hpp"
#include "crash/reporting/error_file.hpp"
#include "report/annotation.hpp"
#include "resolve/values/stack.hpp"

namespace unspool::crash {

inline constexpr const char* report_folder_variable = "UNSPOOL_REPORT_DIR";
inline constexpr const char* deadline_variable = "UNSPOOL_DEADLINE_MS";
inline constexpr const char* dump_signal_variable = "UNSPOOL_DUMP_SIGNAL";
inline constexpr const char* values_variable = "UNSPOOL_VALUES";
inline constexpr const char* save_stacks_variable = "UNSPOOL_SAVE_STACKS";
inline constexpr const char* full_variable = "UNSPOOL_FULL";
inline constexpr const char* output_variable = "UNSPOOL_OUTPUT";
inline constexpr const char* annotations_variable = "UNSPOOL_ANNOTATIONS";

inline constexpr Milliseconds default_deadline = 10'000;
/// Any shorter, and even a raw report might not be finished.
inline constexpr Milliseconds shortest_deadline = 100;

/// Where the text of a report goes in place of standard error. Zero and empty mean "not chosen".
struct Outputs {
  /// In it, "%p" stands for the process ID and "%%" for a percent sign.
  std::string_view path;
  int descriptor = 0;
  ChosenFile descriptor_file = {};
  int (*callback)(const char* text, size_t size, void* context) = nullptr;
  void* context = nullptr;

  bool is_any_chosen() const { return !path.empty() || descriptor != 0 || callback != nullptr; }
};

/// The user's choices for the crash handler. Zero and empty mean "not chosen".
struct Settings {
  std::string_view report_folder;
  Milliseconds deadline = 0;
  int dump_signal = 0;
  resolve::ValueLevel values{};
  bool saves_stacks = false;
  bool is_full = false;
  Outputs outputs = {};
  /// Those that the environment gives.
  report::Annotations annotations = {};
};

/// Takes what was not chosen from the environment, with a warning for a bad value there, or else
/// the default, and makes the paths absolute, in `arena`. Errors carry an errno value.
Result<Settings> complete(Settings chosen, Arena& arena);

/// Whether UNSPOOL_FULL is 1. It warns of a bad value.
bool is_full_in_environment();

/// Makes a path absolute for `Outputs`, in `arena`. Errors carry an errno value.
Result<std::string_view> absolute_output_path(std::string_view path, Arena& arena);

/// Reads "USR1", "SIGUSR1" or "10"; nothing unless that signal can ask for a dump. Signal-safe.
std::optional<int> parse_dump_signal(std::string_view text);

/// What a report shows unless told: nothing to one who has fewer rights than the program.
/// Signal-safe.
resolve::ValueLevel default_values();

/// Whether the program has more rights than whoever started it. Signal-safe.
bool is_privileged();

}  // namespace unspool::crash
