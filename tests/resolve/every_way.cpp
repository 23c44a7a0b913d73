#include "every_way.hpp"

#include <csignal>
#include <sstream>

namespace unspool::testing {
namespace {

using namespace ::testing;

/// Removes the last `opening` and all after it, and returns what came after it.
std::string cut_last(std::string& text, const std::string& opening) {
  const size_t at = text.rfind(opening);
  if (at == std::string::npos) return "";
  const std::string rest = text.substr(at + opening.size());
  text.resize(at);
  return rest;
}

ReportLine parse_frame(std::string text) {
  ReportLine frame;
  if (text.ends_with(']')) {
    frame.notes = cut_last(text, " [");
    frame.notes.pop_back();
  }
  frame.file = cut_last(text, " at ");
  if (frame.file.empty()) cut_last(text, " (");
  if (frame.file.find(':') != std::string::npos) frame.line = std::stoi(cut_last(frame.file, ":"));
  frame.function = text.substr(text.find("in ") + 3);
  return frame;
}

/// The `add` of "void shop::add<int>(int)".
std::string bare_name(std::string name) {
  name = name.substr(0, name.find_first_of("<(."));
  return name.substr(name.find_last_of(": ") + 1);
}

/// Whether the line lies in the frame's function, and mentions `callee` unless that is empty.
bool is_line_right(const ReportLine& frame, const std::string& callee) {
  if (!frame.file.starts_with(program_file(""))) return false;
  const Words source = lines_of(read_file(frame.file));
  auto index = static_cast<size_t>(frame.line - 1);
  if (source.at(index).find(callee) == std::string::npos) return false;
  while (index > 0 && (source[index].empty() || source[index][0] == ' ')) --index;
  return source[index].find(" " + bare_name(frame.function) + "(") != std::string::npos;
}

std::string describe(const ReportLine& frame, const std::string& callee) {
  if (frame.remark.starts_with("... frames of tail calls")) return "...";
  if (!frame.remark.empty()) return frame.remark.substr(frame.remark.find_first_not_of(". "));
  std::string text = frame.function.substr(0, frame.function.find('('));
  if (text.starts_with("void ")) text.erase(0, 5);
  text += frame.line == 0 ? "?" : is_line_right(frame, callee) ? "" : "!";
  Words notes;
  std::istringstream stream(frame.notes);
  for (std::string note; std::getline(stream >> std::ws, note, ';');) {
    if (!note.starts_with("no ") && !note.starts_with("build ID")) notes.push_back(note);
  }
  for (const std::string& note : notes) text += " [" + note + "]";
  return text;
}

}  // namespace

std::string program_file(const std::string& name) {
  return source_path("tests/resolve/programs/" + name);
}

Texts crash_reports_of(const Workspace& workspace, const Words& command,
                       const ReportOptions& options) {
  const std::string folder = workspace.path("saved");
  std::filesystem::remove_all(folder);
  const Words values{"--values", options.values};
  const Words saving =
      Words{"--report-dir", folder} + (options.saves_stacks ? Words{"--save-stacks"} : Words{});
  Texts reports;
  reports["crash"] =
      run(Words{staged_path("bin/unspool"), "run"} + values + saving + Words{"--"} + command,
          {.directory = workspace.root()})
          .err;
  reports["saved"] =
      unspool(Words{"symbolize", std::filesystem::directory_iterator(folder)->path()} + values).out;
  const std::string core = kernel_core(workspace, command);
  reports["core"] = unspool(Words{"core", core} + values).out;
  std::filesystem::remove(core);
  return reports;
}

Texts reports_of(const Workspace& workspace, const Words& command, const ReportOptions& options) {
  Texts reports = crash_reports_of(workspace, command, options);
  const Words values{"--values", options.values};
  const Words dumping =
      options.saves_stacks
          ? Words{staged_path("bin/unspool"), "run", "--dump-signal", "USR2"} + values
          : Words{};
  const auto child = start(Words{cases_program(), "become"} + dumping + command, {{"WAIT=1"}});
  reports["pid"] = unspool(Words{"pid", pid_of(*child)} + values).out;
  if (options.saves_stacks) reports["dump"] = dump_of(*child);
  return reports;
}

bool do_all_sleep(const Child& child) {
  for (const auto& task : std::filesystem::directory_iterator("/proc/" + pid_of(child) + "/task")) {
    if (!status_of(std::stoi(task.path().filename()), "State").starts_with('S')) return false;
  }
  return true;
}

std::string dump_of(const Child& child) {
  kill(child.pid(), SIGUSR2);
  // Its first thread prints, and lets the signal through again only after that.
  EXPECT_TRUE(child.wait_for_output("\nThread"));
  EXPECT_TRUE(eventually([&] {
    return (std::stoull(status_of(child.pid(), "SigBlk"), nullptr, 16) >> (SIGUSR2 - 1) & 1) == 0;
  }));
  return child.err();
}

std::vector<ReportThread> parse_text(const std::string& report) {
  std::vector<ReportThread> threads;
  for (const std::string& line : lines_of(report)) {
    if (line.starts_with("Thread") && line.find("most recent") == std::string::npos)
      threads.push_back({line});
    if (threads.empty()) continue;
    if (line.starts_with("  #")) {
      threads.back().lines.push_back(parse_frame(line));
    } else if (line.starts_with("      ") && line[6] != ' ') {
      threads.back().lines.push_back({.remark = line.substr(6)});
    }
  }
  return threads;
}

Texts cases_in(const std::string& report) {
  Texts cases;
  for (const ReportThread& thread : parse_text(report)) {
    std::string frames;
    std::string callee;
    for (const ReportLine& line : thread.lines) {
      const std::string name = bare_name(line.function);
      if (name.starts_with("case_")) cases[name.substr(5)] = frames;
      frames += (frames.empty() ? "" : ", ") + describe(line, callee);
      if (name == "stop_here") frames.clear();
      callee = line.notes.find("shared") == std::string::npos ? name : "";
    }
  }
  return cases;
}

void expect_cases(const Workspace& workspace, const Words& command, const Texts& expected) {
  for (const auto& [source, report] : reports_of(workspace, command)) {
    Texts found = cases_in(report);
    EXPECT_THAT(report, Not(HasSubstr("warning"))) << source;
    for (const auto& [name, frames] : expected)
      EXPECT_EQ(found[name], frames) << name << " in " << source;
  }
}

}  // namespace unspool::testing
