#include "crash/subjects.hpp"

#include <algorithm>
#include <map>

namespace unspool::testing {

std::string mode_name(const ::testing::TestParamInfo<Mode>& info) {
  return info.param == Mode::linked ? "linked" : "preloaded";
}

std::string unspool_command() { return staged_path("bin/unspool"); }

std::string program_source(const std::string& name) {
  return source_path("tests/crash/programs/" + name);
}

std::string program(const std::string& source, Mode mode) {
  static const Workspace workspace;
  static std::map<std::string, std::string> built;
  const bool is_linked = mode == Mode::linked;
  const std::string name = source.substr(0, source.find('.')) + (is_linked ? "-linked" : "");
  if (!built.contains(name)) {
    const Words command = (source.ends_with(".c") ? target_gcc() : target_gxx()) +
                          Words{"-O2", "-g", "-pthread", "-Wl,--build-id", program_source(source)};
    built[name] =
        workspace.build(name, command, is_linked ? unspool_flags() + Words{"-DLINKED"} : Words{});
  }
  return built[name];
}

Words command_for(const std::string& source, Mode mode) {
  Words command = on_target({program(source, mode)});
  if (mode == Mode::linked) return command;
  // The emulator does not follow the exec of `unspool run`.
  const std::string preload = "LD_PRELOAD=" + staged_path("lib/unspool/libunspool-crash.so");
  return is_emulated() ? Words{"env", "QEMU_SET_ENV=" + preload} + command
                       : Words{unspool_command(), "run", "--"} + command;
}

Outcome crash(const std::string& kind, Mode mode, const Words& environment) {
  const Workspace for_cores;
  return run(command_for("crashes.cpp", mode) + Words{kind},
             {environment, "", for_cores.root(), std::chrono::seconds(30)});
}

std::string place_of(const std::string& source, const std::string& text) {
  const Words lines = lines_of(read_file(program_source(source)));
  const auto line = std::ranges::find_if(lines, [&](auto& one) { return count_of(one, text) > 0; });
  if (line == lines.end()) throw std::runtime_error(source + " has no " + text);
  return program_source(source) + ":" + std::to_string(line - lines.begin() + 1);
}

size_t count_of(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

size_t report_count(const Outcome& outcome) { return count_of(outcome.err, ") crashed: "); }

std::string thread_in(const std::string& report, const std::string& title) {
  for (size_t at = report.find("\nThread"); at != std::string::npos;
       at = report.find("\nThread", at + 1)) {
    const std::string paragraph = report.substr(at + 1, report.find("\n\n", at) - at);
    if (paragraph.find(title) < paragraph.find('\n')) return paragraph;
  }
  return "";
}

Words functions_in(const std::string& text) {
  Words functions;
  for (const std::string& line : lines_of(text)) {
    if (!line.starts_with("  #")) continue;
    const std::string rest = line.substr(line.find(" in ") + 4);
    functions.push_back(rest.substr(0, rest.find_first_of(" (")));
  }
  return functions;
}

}  // namespace unspool::testing
