// Real programs must not be able to tell that the crash handler or the profiler is there.

#include "crash/unchanged.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class UnchangedRealProgram : public Test {
 protected:
  Workspace workspace;
};

TEST_F(UnchangedRealProgram, Python) {
  expect_unchanged({"/usr/bin/python3", program_source("busy.py")});
}

TEST_F(UnchangedRealProgram, Node) {
  expect_unchanged({"node", program_source("faults.js")});
  expect_unchanged({"node", "-e", R"(
    const descend = () => descend() + 1;
    try { descend(); } catch (error) { console.log(error.name); }
    fs.writeFileSync("echoed", child_process.execSync("echo hats"));
    new worker_threads.Worker(fs.readFileSync(process.argv[1], "utf8"), {eval: true});
  )",
                    program_source("faults.js")});
}

TEST_F(UnchangedRealProgram, Java) {
  output_of({"javac", "-d", workspace.root(), program_source("Faults.java")});
  // With -Xcheck:jni it complains of any change to its signal handlers.
  expect_unchanged({"java", "-Xcheck:jni", "-cp", workspace.root(), "Faults"});
}

TEST_F(UnchangedRealProgram, Go) {
  output_of({"go", "build", "-o", workspace.path("busy"), program_source("busy.go")});
  expect_unchanged({workspace.path("busy")}, Profiling::is_refused);
}

TEST_F(UnchangedRealProgram, GoWithC) {
  output_of({"go", "build", "-o", workspace.path("busy"), program_source("busy.go"),
             program_source("busy_cgo.go")});
  expect_unchanged({workspace.path("busy")});
}

TEST_F(UnchangedRealProgram, Redis) {
  // Its log and its snapshot hold the time, so they cannot be compared byte for byte.
  expect_unchanged({"sh", "-ec", R"(
    redis-server --port 0 --unixsocket socket --logfile /dev/null --save '' &
    server=$!
    trap 'kill $server' EXIT
    ask() { redis-cli -s socket "$@"; }
    until ask ping > /dev/null 2>&1; do kill -0 $server; sleep 0.01; done
    ask rpush hats bowler fez
    ask eval 'return redis.call("lrange", "hats", 0, -1)' 0
    ask bgsave
    while ask info persistence | grep -q rdb_bgsave_in_progress:1; do sleep 0.01; done
    ask shutdown nosave
    trap - EXIT
    wait $server
    redis-check-rdb dump.rdb | grep 'keys read'
    rm dump.rdb
  )"});
}

TEST_F(UnchangedRealProgram, Gdb) {
  write_file(
      workspace.path("sum.c"),
      "int hat_sum(int a, int b) { return a + b; }\nint main(void) { return hat_sum(1, -1); }\n");
  const std::string sum = workspace.build("sum", {"gcc", "-g", "sum.c"});
  write_file(workspace.path("commands"),
             "break hat_sum\nrun\nbacktrace\nprint a - b\nfinish\npython print(6 * 7)\n");
  expect_unchanged({"gdb", "-nx", "-batch", "-x", workspace.path("commands"), sum});
}

TEST_F(UnchangedRealProgram, Make) {
  write_file(workspace.path("Makefile"), R"(
said: hello ; ./hello | tee $@
hello: main.o text.o ; gcc -o $@ $^
main.c: ; echo 'int puts(const char*); extern char text[]; int main() { puts(text); }' > $@
text.c: ; echo 'char text[] = "hello";' > $@
)");
  expect_unchanged({"make", "--silent", "--jobs=2", "--file", workspace.path("Makefile")});
}

}  // namespace
}  // namespace unspool::testing
