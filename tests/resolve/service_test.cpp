// A service's crashes and hangs, each of which its report must explain by itself.

#include <csignal>
#include <nlohmann/json.hpp>

#include "every_way.hpp"
#include "service_hangs.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

std::string build_service(const Workspace& workspace, const Words& libraries) {
  return workspace.build(
      "service", {"g++", "-std=c++20", "-O2", "-g", "-pthread", program_file("service.cpp")},
      libraries);
}

const std::string& service() {
  static const Workspace workspace;
  static const std::string path =
      build_service(workspace, Words{"-lunspool-exceptions"} + unspool_flags());
  return path;
}

class ServiceCrash : public Test {
 protected:
  Texts reports(const std::string& fault) const {
    return crash_reports_of(workspace_, {service(), fault}, {.saves_stacks = true});
  }

  Workspace workspace_;
};

TEST_F(ServiceCrash, ANullArgument) {
  for (const auto& [source, report] : reports("null")) {
    SCOPED_TRACE(source);
    EXPECT_THAT(lines_of(report).at(0), EndsWith(" 0x8 (a member at offset 8 of a null pointer)"));
    EXPECT_THAT(report,
                ContainsRegex("shop::charge[^\n]*\n +order_id=5713, region=[^\n]*, account=0x0\n"));
    EXPECT_THAT(report, ContainsRegex("shop::handle[^\n]*\n +request_id=4713, account=0x0\n"));
  }
}

#if defined(__x86_64__)
TEST_F(ServiceCrash, AFreedObject) {
  for (const auto& [source, report] : reports("freed")) {
    SCOPED_TRACE(source);
    EXPECT_THAT(lines_of(report).at(0),
                EndsWith("SIGSEGV, general protection fault (a wild pointer: non-canonical address "
                         "0x7878787878787878 in rax)"));
    EXPECT_THAT(report, ContainsRegex("\n  registers: rax=0x7878787878787878 "));
    EXPECT_THAT(report, ContainsRegex(" rdi=0x[0-9a-f]+ <shop::session>"));
  }
}
#endif

TEST_F(ServiceCrash, AFailedFuture) {
  for (const auto& [source, report] : reports("future")) {
    SCOPED_TRACE(source);
    EXPECT_THAT(report, HasSubstr("uncaught exception std::runtime_error: no price in twelve\n"));
    EXPECT_THAT(
        report,
        ContainsRegex("library \\(std::future::get\\).*\n\nThe exception was first thrown at\n"
                      "  #0 [^\n]* in shop::parse_price[^\n]*service.cpp:"));
  }
}

TEST_F(ServiceCrash, AThrowThatIsStillOnTheStackIsShownOnce) {
  for (const auto& [source, report] : reports("throw")) {
    EXPECT_THAT(report, HasSubstr(" in shop::parse_price")) << source;
    EXPECT_THAT(report, Not(HasSubstr("first thrown"))) << source;
  }
}

class ServiceHang : public TestWithParam<Hang> {
 protected:
  /// Runs it until a watchdog has aborted it, and checks its report or else that of its core.
  void expect_after_abort(const Words& launcher, const Words& reader) const {
    const Outcome outcome = run(Words{"sh", "-c", R"(ulimit -c unlimited && exec "$@")", "sh"} +
                                    launcher + Words{service(), GetParam().name},
                                {.directory = workspace_.root()});
    ASSERT_EQ(outcome.signal, SIGABRT) << outcome;
    if (!launcher.empty()) {
      expect_hang(GetParam(), outcome.out, outcome.err, true);
      const std::string saved =
          std::filesystem::directory_iterator(workspace_.path("saved"))->path();
      expect_hang(GetParam(), outcome.out, unspool({"symbolize", saved}).out, true);
    }
    for (const auto& file : std::filesystem::directory_iterator(workspace_.root())) {
      if (!file.path().filename().string().starts_with("core")) continue;
      expect_hang(GetParam(), outcome.out, unspool(reader + Words{file.path()}).out, false);
      return expect_hang(GetParam(), outcome.out,
                         unspool(reader + Words{compress(file.path())}).out, false);
    }
    FAIL() << "no core";
  }

  Workspace workspace_;
};

TEST_P(ServiceHang, InACrashItsSavedReportAndItsCore) {
  expect_after_abort({staged_path("bin/unspool"), "run", "--report-dir", "saved", "--save-stacks"},
                     {"core"});
}

TEST_P(ServiceHang, InTheCoreOfAProgramWithoutOurHandler) { expect_after_abort({}, {"core"}); }

TEST_P(ServiceHang, WhileItRuns) {
  const auto child = start({cases_program(), "become", staged_path("bin/unspool"), "run",
                            "--dump-signal", "USR2", service(), GetParam().name},
                           {{"WAIT=1"}, "", workspace_.root()});
  // A sleep that has been stopped once goes on as another call.
  for (int look = 0; look < 2; ++look) {
    ASSERT_TRUE(eventually([&] { return do_all_sleep(*child); }));
    expect_hang(GetParam(), child->out(), unspool({"pid", pid_of(*child)}).out, true);
  }
  ASSERT_TRUE(eventually([&] { return do_all_sleep(*child); }));
  expect_hang(GetParam(), child->out(), dump_of(*child), true);
}

INSTANTIATE_TEST_SUITE_P(, ServiceHang, ValuesIn(hangs),
                         [](const auto& row) { return row.param.name; });

const Hang& two_locks = hangs[0];

TEST(ServiceDeadlock, IsInTheJsonAndSurvivesBeingReadBack) {
  const Workspace workspace;
  const auto child = start({cases_program(), "become", service(), "two"}, {{"WAIT=1"}});
  const std::string text = unspool({"pid", "--json", pid_of(*child)}).out;
  const nlohmann::json report = nlohmann::json::parse(text);
  ASSERT_EQ(report["deadlocks"].size(), 1U);
  const nlohmann::json circle = report["deadlocks"][0]["threads"];
  ASSERT_EQ(circle.size(), 2U);
  for (const nlohmann::json& thread : report["threads"]) {
    if (thread["id"] != circle[0]) continue;
    EXPECT_EQ(thread["wait"]["kind"], "mutex");
    EXPECT_EQ(thread["wait"]["name"], "shop::ledger_mutex");
    EXPECT_EQ(thread["wait"]["owner"], circle[1]);
  }
  write_file(workspace.path("report.json"), text);
  expect_hang(two_locks, child->out(), unspool({"symbolize", workspace.path("report.json")}).out,
              true);
  expect_hang(two_locks, child->out(), unspool({"core", gcore(workspace, *child)}).out, false);
}

TEST(ServiceDeadlock, IsFoundInAStaticProgramWithOrWithoutSymbols) {
  const Workspace workspace;
  const std::string program = build_service(workspace, {"-static"});
  for (const Hang& hang : hangs) {
    if (hang.name != "two" && hang.name != "imitation" && hang.name != "rwlock") continue;
    const auto child = start({cases_program(), "become", program, hang.name}, {{"WAIT=1"}});
    expect_hang(hang, child->out(), unspool({"pid", pid_of(*child)}).out, true);
  }
  output_of({"strip", program});
  const auto child = start({cases_program(), "become", program, "two"}, {{"WAIT=1"}});
  EXPECT_THAT(unspool({"pid", pid_of(*child)}).out,
              ContainsRegex("\ndeadlock: thread [0-9]+ waits for mutex 0x[0-9a-f]+, held by"));
}

/// Gives the deadlocked service's ID too, as it is seen from here.
std::pair<std::unique_ptr<Child>, std::string> start_in_container(const char* hang = "two") {
  auto child = start({"unshare", "--map-root-user", "--pid", "--fork", "--mount-proc",
                      cases_program(), "become", service(), hang},
                     {{"WAIT=1"}});
  const std::string self = pid_of(*child);
  const int inner = std::stoi(read_file("/proc/" + self + "/task/" + self + "/children"));
  return {std::move(child), std::to_string(inner)};
}

TEST(ServiceDeadlock, InAContainerNamesTheThreadsAsTheyAreSeenFromOutside) {
  REQUIRE_USER_NAMESPACES();
  const auto [child, inner] = start_in_container();
  const nlohmann::json report = nlohmann::json::parse(unspool({"pid", "--json", inner}).out);
  ASSERT_EQ(report["deadlocks"].size(), 1U) << report;
  for (const int thread : report["deadlocks"][0]["threads"])
    EXPECT_EQ(status_of(thread, "Tgid"), inner);
}

TEST(ServiceDeadlock, InAContainerIsNotClaimedOfALockThatAnotherMayHold) {
  REQUIRE_USER_NAMESPACES();
  const auto [child, inner] = start_in_container("mapped");
  EXPECT_THAT(unspool({"pid", inner}).out,
              AllOf(HasSubstr(", waits for mutex 0x"), Not(ContainsRegex("deadlock:|held by"))));
}

TEST(ServiceFork, ALockFromBeforeItIsHeldByNoThreadThatHasEnded) {
  const Workspace workspace;
  const auto parent = start({cases_program(), "become", service(), "forked"}, {{"WAIT=1"}});
  const std::string said = parent->out();
  const std::string child = std::to_string(std::stoi(said.substr(said.find("child=") + 6)));
  const auto is_explained = ContainsRegex("held by [0-9]+, which is not in this process\n");
  EXPECT_TRUE(eventually([&] { return Value(unspool({"pid", child}).out, is_explained); }));
  output_of({"gcore", "-o", workspace.path("core"), child}, {{"DEBUGINFOD_URLS="}});
  EXPECT_THAT(unspool({"core", workspace.path("core." + child)}).out, is_explained);
}

#if defined(__x86_64__)
TEST(ServiceDeadlock, IsInACoreThatWasMadeFromOutsideItsContainer) {
  REQUIRE_USER_NAMESPACES();
  const Workspace workspace;
  const auto [child, inner] = start_in_container();
  output_of({"gcore", "-o", workspace.path("core"), inner}, {{"DEBUGINFOD_URLS="}});
  const std::string report = unspool({"core", workspace.path("core." + inner)}).out;
  EXPECT_THAT(report, AllOf(HasSubstr("\ndeadlock: "), Not(HasSubstr("has ended"))));
}
#endif

TEST(ServiceSources, InAFolderCalledCxxAreTheProgramsOwn) {
  const Workspace workspace;
  const std::string program = build_service(
      workspace, {"-fdebug-prefix-map=" + source_path("tests") + "=/srv/c++/shop/include"});
  const auto child =
      start({cases_program(), "become", program, "read"}, {{"WAIT=1"}, "", workspace.root()});
  EXPECT_THAT(unspool({"pid", pid_of(*child)}).out,
              ContainsRegex("/srv/c\\+\\+/shop/include/[^\n]*\n[^\n]* reader_id=9001"));
}

TEST(ServiceUnderLoad, BusyLocksAreNeverADeadlock) {
  const auto child = start({cases_program(), "become", service(), "busy"});
  const std::string reports =
      unspool({"pid", "--samples", "150", "--interval", "1", "--values", "none", pid_of(*child)})
          .out;
  EXPECT_THAT(reports, HasSubstr(", waits for shop::"));
  EXPECT_THAT(reports, Not(ContainsRegex("deadlock:|has ended")));
}

}  // namespace
}  // namespace unspool::testing
