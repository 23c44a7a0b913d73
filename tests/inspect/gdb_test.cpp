// Our frames against gdb's, live and from cores.

#include <gmock/gmock.h>

#include <csignal>
#include <sstream>

#include "targets.hpp"

namespace unspool::testing {
namespace {

using ::testing::HasSubstr;

Threads ask_gdb(const Words& target) {
  const Words command{"gdb",
                      "-nx",
                      "-batch",
                      "-iex",
                      "set auto-load off",
                      "-x",
                      source_path("tests/inspect/frames.gdb")};
  Threads threads;
  for (const std::string& line : lines_of(output_of(command + target, {{"DEBUGINFOD_URLS="}}))) {
    Words fields;
    std::istringstream stream(line + "\t");
    for (std::string field; std::getline(stream, field, '\t');) fields.push_back(field);
    if (fields.size() != 6 || fields[0] != "frame") continue;
    threads[std::stoi(fields[1])].frames.push_back(
        {std::stoull(fields[2]), fields[3], std::stoi(fields[4]), fields[5]});
  }
  return threads;
}

std::vector<uint64_t> addresses(const SeenThread& thread) {
  std::vector<uint64_t> all;
  for (const SeenFrame& frame : thread.frames) all.push_back(frame.address);
  return all;
}

std::string place_of(const SeenFrame& frame) {
  return std::filesystem::path(frame.file).filename().string() + ":" + std::to_string(frame.line);
}

/// gdb passes over some rows of a line table that are not the start of a statement. There,
/// llvm-addr2line must be on our side.
void expect_same_place(const SeenFrame& ours, const SeenFrame& gdbs) {
  if (place_of(ours) == place_of(gdbs)) return;
  const std::string call = (std::ostringstream() << std::hex << ours.offset - 1).str();
  EXPECT_THAT(output_of({"llvm-addr2line", "-ie", ours.module, call}),
              HasSubstr("/" + place_of(ours)))
      << "gdb has " << place_of(gdbs);
}

/// The two tools spell scopes, template arguments and parameters in their own ways.
std::string bare_name(std::string name) {
  name = name.substr(0, name.find_first_of("<("));
  return name.substr(name.find_last_of(": ") + 1);
}

void expect_same(const Threads& ours, const Threads& gdbs) {
  ASSERT_EQ(ours.size(), gdbs.size());
  for (const auto& [id, expected] : gdbs) {
    const SeenThread& thread = ours.at(id);
    EXPECT_EQ(thread.stop, "end_of_stack");
    ASSERT_EQ(addresses(thread), addresses(expected)) << "thread " << id;
    for (size_t index = 0; index < thread.frames.size(); ++index) {
      const SeenFrame& frame = thread.frames[index];
      const std::string& name = expected.frames[index].function;
      expect_same_place(frame, expected.frames[index]);
      // glibc has several names for most functions.
      if (frame.module.find("/libc.so") != std::string::npos) continue;
      EXPECT_EQ(frame.function.empty(), name.empty()) << frame.function << name;
      EXPECT_THAT(name, HasSubstr(bare_name(frame.function)));
    }
  }
}

/// Returns what we saw of the live process.
Threads compare_live_and_dumped(const Child& child, const std::string& program) {
  const Workspace workspace;
  // Stopped, it shows every tool the same stacks.
  kill(child.pid(), SIGSTOP);
  EXPECT_TRUE(eventually([&] { return status_of(child.pid(), "State").starts_with('T'); }));
  const Threads live = threads_of({"pid", pid_of(child)});
  expect_same(live, ask_gdb({"-p", pid_of(child)}));
  const std::string core = gcore(workspace, child);
  const Threads expected = ask_gdb({program, core});
  expect_same(threads_of({"core", core}), expected);
  expect_same(threads_of({"core", compress(core)}), expected);
  return live;
}

/// Debian's programs do not ask Yama to let their siblings trace them.
Words traceable(const Words& command) { return Words{cases_program(), "become"} + command; }

TEST(Gdb, AgreesOnAThreadedProgram) {
  const auto child = start({threads_program()});
  const Threads running = threads_of({"pid", pid_of(*child)});
  const Threads stopped = compare_live_and_dumped(*child, threads_program());
  expect_same(running, stopped);
  EXPECT_EQ(running.size(), 7);
  EXPECT_THAT(thread_named(running, "blocked").functions(),
              HasSubstr("shop::take(std::mutex&) shop::blocked() "));
  EXPECT_THAT(thread_named(running, "handler").functions(), HasSubstr("shop::interrupted() "));
}

TEST(Gdb, AgreesOnAKernelCore) {
  const Workspace workspace;
  const std::string core = kernel_core(workspace, {threads_program(), "abort"});
  const Threads expected = ask_gdb({threads_program(), core});
  EXPECT_EQ(expected.size(), 7);
  expect_same(threads_of({"core", core}), expected);
  expect_same(threads_of({"core", compress(core)}), expected);
}

TEST(Gdb, AgreesOnPython) {
  const auto child = start(traceable({"/usr/bin/python3", "-c", R"(
import queue, select, threading, time
for work in (queue.Queue().get, select.epoll().poll, lambda: sorted([1, 2], key=lambda _: time.sleep(999))):
    threading.Thread(target=work).start()
time.sleep(0.1)
print("ready", flush=True)
time.sleep(999))"}));
  const Threads threads = compare_live_and_dumped(*child, "/usr/bin/python3");
  EXPECT_EQ(threads.size(), 4);
  EXPECT_THAT(threads.at(child->pid()).functions(), HasSubstr("_PyEval_EvalFrameDefault"));
}

TEST(Gdb, AgreesOnRedis) {
  const Workspace workspace;
  const Child child(traceable({"/usr/bin/redis-server", "--port", "0", "--unixsocket",
                               workspace.path("socket"), "--save", "", "--dir", workspace.root()}));
  ASSERT_TRUE(child.wait_for_output("eady to accept connections"));
  ASSERT_TRUE(eventually([&] {
    const Threads running = threads_of({"pid", pid_of(child)});
    return running.at(child.pid()).functions().find("aeMain") != std::string::npos;
  }));
  EXPECT_EQ(output_of({"redis-cli", "-s", workspace.path("socket"), "ping"}), "PONG\n");
  EXPECT_GE(compare_live_and_dumped(child, "/usr/bin/redis-server").size(), 4);
}

}  // namespace
}  // namespace unspool::testing
