// Our arguments against gdb's, in the cores of real optimized programs.

#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>
#include <thread>

#include "every_way.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using nlohmann::json;

/// By the call, as values.gdb spells it, and the argument's name.
using Arguments = std::map<std::pair<std::string, std::string>, std::string>;

/// Each call also gets its function and file, under no name.
void add_calls(const json& frame, const std::string& place, Arguments& arguments) {
  size_t depth = frame.at("calls").size();
  for (const json& call : frame.at("calls")) {
    const std::string key = place + " " + std::to_string(--depth);
    arguments[{key, ""}] = call.value("function", "") + " " + call.value("file", "");
    for (const json& argument : call.value("arguments", json::array())) {
      if (argument.contains("value")) arguments[{key, argument.at("name")}] = argument.at("value");
    }
  }
}

Arguments arguments_in(const json& report) {
  Arguments arguments;
  for (const json& thread : report.at("threads")) {
    size_t index = 0;
    for (const json& frame : thread.at("frames")) {
      index += frame.value("repeat", 0U) * frame.value("times", 0U);
      if (!frame.contains("calls")) continue;
      const std::string place = thread.at("id").dump() + " " + std::to_string(index++) + " ";
      add_calls(frame, place + "0", arguments);
      for (const json& tail : frame.value("tail_calls", json::array())) {
        const uint64_t pc = std::stoull(tail.at("address").get<std::string>(), nullptr, 16);
        add_calls(tail, place + std::to_string(pc), arguments);
      }
    }
  }
  return arguments;
}

bool is_same(const std::string& ours, const std::string& kind, const std::string& gdbs) {
  if (kind == "pointer") return std::stoull(ours, nullptr, 16) == std::stoull(gdbs);
  if (kind == "real") {
    const double real = std::stod(gdbs);
    return ours.ends_with("nan") ? std::isnan(real)
                                 : std::stod(ours) == real || std::stof(ours) == real;
  }
  if (kind == "enum") return gdbs.starts_with(ours + " ") || gdbs.ends_with(" " + ours);
  if (ours == "true" || ours == "false") return gdbs == (ours == "true" ? "1" : "0");
  if (!ours.starts_with('\'')) return ours == gdbs;
  const Texts escapes = {{"\\n", "\n"}, {"\\t", "\t"}, {"\\r", "\r"}, {"\\0", {'\0'}}};
  std::string letter = ours.substr(1, ours.size() - 2);
  if (letter.starts_with("\\x"))
    letter = {static_cast<char>(std::stoi(letter.substr(2), nullptr, 16))};
  if (escapes.contains(letter)) letter = escapes.at(letter);
  return letter.back() == static_cast<char>(std::stoi(gdbs));
}

class GdbValues : public ::testing::Test {
 protected:
  void compare(const std::string& program, const std::string& core) {
    const json report =
        json::parse(output_of({staged_path("bin/unspool"), "core", "--json", core}));
    const Arguments ours = arguments_in(report);
    const std::string crashed = report.at("threads").at(0).at("id").dump() + " ";
    const Words gdb{"gdb",
                    "-nx",
                    "-batch",
                    "-iex",
                    "set auto-load off",
                    "-x",
                    source_path("tests/resolve/values.gdb"),
                    program,
                    core};
    for (const std::string& line : lines_of(output_of(gdb, {{"DEBUGINFOD_URLS="}}))) {
      Words fields;
      std::istringstream stream(line);
      for (std::string field; std::getline(stream, field, '\t');) fields.push_back(field);
      if (fields.size() != 6 || fields[0] != "argument") continue;
      const auto call = ours.find({fields[1], ""});
      const std::string function = call != ours.end() ? call->second : "a frame that is not shown";
      const bool is_in_glibc = function.find(" ./") != std::string::npos &&
                               function.find("/build-static/") == std::string::npos;
      if (is_in_glibc && !fields[1].starts_with(crashed)) continue;
      const auto found = ours.find({fields[1], fields[2]});
      if (fields[5] != "none") {
        ++doubted_[fields[5]];
        EXPECT_TRUE(fields[5] != "stale" || found == ours.end()) << line << " in " << function;
        continue;
      }
      ++by_gdb_;
      if (found == ours.end()) {
        missed_ += line + " in " + function + "\n";
        continue;
      }
      ++by_both_;
      EXPECT_TRUE(is_same(found->second, fields[3], fields[4]))
          << found->second << " against " << line << " in " << function << "\n"
          << core;
    }
    if (!HasFailure()) std::filesystem::remove(core);
  }

  /// Aborts a busy program at moments of no meaning, so that any instruction may be the last.
  /// No two runs are alike, so it does so only as often as UNSPOOL_ORACLE_CORES asks.
  void compare_at_random(const std::string& program, const Words& arguments) {
    const char* wanted = std::getenv("UNSPOOL_ORACLE_CORES");
    std::mt19937 random(18);
    for (int left = wanted != nullptr ? std::stoi(wanted) : 0; left > 0; --left) {
      const std::string folder = workspace_.path("moment" + std::to_string(left));
      std::filesystem::create_directory(folder);
      const auto child =
          start(Words{"sh", "-c", R"(ulimit -c unlimited && exec "$@")", "sh", program} + arguments,
                {.directory = folder});
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 20'000));
      kill(child->pid(), SIGABRT);
      child->wait();
      compare(program, std::filesystem::directory_iterator(folder)->path());
    }
  }

  void expect_nearly_all(size_t fewest) const {
    std::cout << "shown: " << by_both_ << " of gdb's " << by_gdb_ << "\n" << missed_;
    for (const auto& [doubt, count] : doubted_)
      std::cout << "not counted, as " << doubt << ": " << count << "\n";
    EXPECT_GE(by_gdb_, fewest);
    EXPECT_GE(by_both_ * 100, by_gdb_ * 95);
  }

  Workspace workspace_;
  size_t by_gdb_ = 0;
  size_t by_both_ = 0;
  std::string missed_;
  std::map<std::string, int> doubted_;
};

TEST_F(GdbValues, AgreeOnPython) {
  REQUIRE_TOOL("gdb");
  const std::string python = "/usr/bin/python3";
  compare(python, kernel_core(workspace_, {python, "-c", R"(
import functools, json, os, queue, re, threading, time
for work in (queue.Queue().get, lambda: max([1, 2], key=lambda _: time.sleep(999))):
    threading.Thread(target=work).start()
time.sleep(0.1)
class Price:
    def __lt__(self, other):
        re.sub("a", lambda _: json.dumps([{"b": self}], default=lambda _: os.abort()), "cab")
functools.reduce(lambda *_: sorted(map(lambda _: Price(), range(9))), "ab"))"}));
  compare_at_random(python, {"-c", R"(
import ast, inspect, json, pickle, re
print("ready", flush=True)
while True:
    tree = ast.parse(inspect.getsource(json))
    compile(pickle.loads(pickle.dumps(tree)), "json", "exec")
    sorted(re.findall(r"\w+", ast.dump(tree)), key=str.lower))"});
  expect_nearly_all(100);
}

class GdbValuesOfCxx : public GdbValues, public ::testing::WithParamInterface<const char*> {};

TEST_P(GdbValuesOfCxx, Agree) {
  REQUIRE_TOOL("gdb");
  const std::string program = workspace_.build(
      "work", {GetParam(), "-std=c++17", "-O2", "-g", program_file("library_work.cpp")});
  for (const char* allocation : {"700", "2950", "3300", "5555"})
    compare(program, kernel_core(workspace_, {program, allocation}));
  compare_at_random(program, {});
  expect_nearly_all(60);
}

INSTANTIATE_TEST_SUITE_P(Compilers, GdbValuesOfCxx, ::testing::Values("g++", "clang++"));

}  // namespace
}  // namespace unspool::testing
