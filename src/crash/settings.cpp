#include "crash/settings.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <climits>

#include "base/environment.hpp"
#include "base/writer.hpp"
#include "crash/annotation_list.hpp"
#include "crash/signals.hpp"
#include "report/cause.hpp"

namespace unspool::crash {
namespace {

std::string_view variable(const char* name) {
  const char* value = is_privileged() ? nullptr : find_variable(name);
  return value == nullptr ? "" : value;
}

std::optional<int> parse_positive(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && number > 0 ? std::optional(number)
                                                                 : std::nullopt;
}

/// `part` is what is ignored, if that is not the whole value.
void warn_ignored(const char* name, std::string_view reason, std::string_view part = {}) {
  char buffer[256];
  DescriptorWriter out(STDERR_FILENO, buffer);
  out.text("unspool: warning: ignoring ").text(name).character('=');
  out.printable(part.data() != nullptr ? part : variable(name))
      .text(": ")
      .text(reason)
      .character('\n');
}

int number_from(const char* name, std::optional<int> (*parse)(std::string_view),
                std::string_view expected) {
  if (variable(name).empty()) return 0;
  const std::optional<int> number = parse(variable(name));
  if (!number) warn_ignored(name, expected);
  return number.value_or(0);
}

std::optional<int> parse_values(std::string_view text) {
  const std::optional<resolve::ValueLevel> level = resolve::parse_value_level(text);
  return level ? std::optional(static_cast<int>(*level)) : std::nullopt;
}

std::optional<int> parse_switch(std::string_view text) {
  return text == "0" || text == "1" ? std::optional(text[0] - '0') : std::nullopt;
}

bool can_ask_for_dump(int signal) {
  const bool is_standard = signal > 0 && signal < 32;
  return (is_standard || (signal >= SIGRTMIN && signal <= SIGRTMAX)) && !is_fatal(signal) &&
         signal != SIGKILL && signal != SIGSTOP;
}

/// The program may have changed its working directory by the time that it crashes. `percent` is
/// what stands for a percent sign in that.
Result<std::string_view> absolute(std::string_view given, std::string_view percent, Arena& arena) {
  FixedString<PATH_MAX> path;
  if (char current[PATH_MAX];
      !given.starts_with('/') && sys::call(SYS_getcwd, current, sizeof current) > 0) {
    for (const char& letter : std::string_view(current))
      path.text(letter == '%' ? percent : std::string_view(&letter, 1));
    path.character('/');
  }
  path.text(given);
  if (!path.fits()) return sys::error_from(-ENAMETOOLONG);
  const Result<std::string_view> copy = arena.copy(path.view());
  return copy ? copy : sys::error_from(-ENOMEM);
}

Result<std::string_view> absolute_folder(std::string_view folder, Arena& arena) {
  return absolute(folder, "%", arena);
}

/// Only a path that was chosen can fail. `name` is null if the environment has no say.
Result<std::string_view> complete_path(std::string_view chosen, const char* name,
                                       decltype(absolute_folder)* make_absolute, Arena& arena) {
  if (!chosen.empty()) return make_absolute(chosen, arena);
  if (name == nullptr || variable(name).empty()) return chosen;
  const Result<std::string_view> path = make_absolute(variable(name), arena);
  if (!path) warn_ignored(name, path.error().message);
  return path.value_or({});
}

Status complete_outputs(Outputs& outputs, Arena& arena) {
  if (outputs.descriptor != 0) {
    outputs.descriptor_file = ChosenFile::at(outputs.descriptor);
    if (outputs.descriptor < 0 || outputs.descriptor_file.file == 0) return sys::error_from(-EBADF);
  }
  UNSPOOL_TRY(path, complete_path(outputs.path, outputs.is_any_chosen() ? nullptr : output_variable,
                                  absolute_output_path, arena));
  outputs.path = path;
  return {};
}

report::Annotations annotations_in_environment(Arena& arena) {
  const auto refuse = [](std::string_view item, std::string_view reason) {
    warn_ignored(annotations_variable, reason, item);
  };
  return parse_annotation_list(variable(annotations_variable), arena, refuse).value_or({});
}

}  // namespace

Result<Settings> complete(Settings chosen, Arena& arena) {
  if (chosen.dump_signal == 0) {
    chosen.dump_signal =
        number_from(dump_signal_variable, parse_dump_signal, "expected a signal such as USR1");
  } else if (!can_ask_for_dump(chosen.dump_signal)) {
    return sys::error_from(-EINVAL);
  }
  if (chosen.deadline == 0) {
    chosen.deadline = number_from(deadline_variable, parse_positive, "expected milliseconds");
  }
  chosen.deadline =
      chosen.deadline == 0 ? default_deadline : std::max(chosen.deadline, shortest_deadline);
  if (chosen.values == resolve::ValueLevel{}) {
    const int level =
        number_from(values_variable, parse_values, "expected none, arguments or locals");
    chosen.values = level != 0 ? static_cast<resolve::ValueLevel>(level) : default_values();
  }
  chosen.saves_stacks = chosen.saves_stacks ||
                        number_from(save_stacks_variable, parse_switch, "expected 0 or 1") != 0;

  chosen.is_full = chosen.is_full || is_full_in_environment();
  UNSPOOL_TRY(folder,
              complete_path(chosen.report_folder, report_folder_variable, absolute_folder, arena));
  chosen.report_folder = folder;
  UNSPOOL_CHECK(complete_outputs(chosen.outputs, arena));
  chosen.annotations = annotations_in_environment(arena);
  return chosen;
}

bool is_full_in_environment() {
  return number_from(full_variable, parse_switch, "expected 0 or 1") != 0;
}

Result<std::string_view> absolute_output_path(std::string_view path, Arena& arena) {
  return absolute(path, "%%", arena);
}

std::optional<int> parse_dump_signal(std::string_view text) {
  int signal = parse_positive(text).value_or(0);
  if (text.starts_with("SIG")) text.remove_prefix(3);
  for (int number = 1; !report::signal_name(number).empty(); ++number) {
    const std::string_view name = report::signal_name(number);
    if (name.size() == text.size() + 3 && name.ends_with(text)) signal = number;
  }
  return can_ask_for_dump(signal) ? std::optional(signal) : std::nullopt;
}

resolve::ValueLevel default_values() {
  return is_privileged() ? resolve::ValueLevel::none : resolve::ValueLevel::arguments;
}

bool is_privileged() { return getauxval(AT_SECURE) != 0; }

}  // namespace unspool::crash
