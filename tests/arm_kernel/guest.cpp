#include "arm_kernel/guest.hpp"

#include <sys/stat.h>

#include <fstream>
#include <map>

#include "crash/subjects.hpp"
#include "support/tools.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;

std::map<std::string, Words (*)()>& programs() {
  static std::map<std::string, Words (*)()> all;
  return all;
}

class Guest {
 public:
  Guest() {
    pack_files();
    const std::string pipe = workspace_.path("commands");
    if (mkfifo(pipe.c_str(), 0600) != 0) throw std::runtime_error("cannot make " + pipe);
    // Signing with qemu's own algorithm is many times faster than with the architected one.
    qemu_.emplace(Words{"sh",
                        "-c",
                        R"(exec "$@" < "$0")",
                        pipe,
                        "qemu-system-aarch64",
                        "-M",
                        "virt",
                        "-cpu",
                        "max,pauth-impdef=on",
                        "-smp",
                        "2",
                        "-m",
                        "1024",
                        "-nic",
                        "none",
                        "-display",
                        "none",
                        "-monitor",
                        "none",
                        "-serial",
                        "stdio",
                        "-no-reboot",
                        "-kernel",
                        guest_source("kernel"),
                        "-initrd",
                        workspace_.path("initramfs"),
                        "-append",
                        "quiet loglevel=0 panic=-1 mitigations=off cryptomgr.notests"},
                  RunOptions{.timeout = std::chrono::seconds(550)});
    commands_.open(pipe);
    wait_for("<<booted>>\n");
  }

  Outcome run(const std::string& line) {
    const std::string mark = "<<" + std::to_string(++count_);
    commands_ << mark << ' ' << line << '\n' << std::flush;
    const std::string console = wait_for(mark + " end>>");
    const auto part = [&](const std::string& name, const std::string& next) {
      const std::string opening = mark + ' ' + name + ">>";
      const size_t start = console.rfind(opening) + opening.size();
      return console.substr(start, console.rfind(mark + ' ' + next + ">>") - start);
    };
    Outcome outcome{.status = std::stoi(part("status", "out"))};
    outcome.signal = outcome.status > 128 ? outcome.status - 128 : 0;
    outcome.out = part("out", "err");
    outcome.err = part("err", "end");
    return outcome;
  }

 private:
  void pack_files() const {
    fs::create_directories(workspace_.path("root/opt/tests"));
    fs::copy(staged_path(""), workspace_.path("root/opt"),
             fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    fs::copy(source_path("tests/arm_kernel/init"), workspace_.path("root"));
    for (const auto& [name, command] : programs())
      workspace_.build("root/opt/tests/" + name, command());
    // The kernel unpacks one archive after the other.
    output_of(
        {"sh", "-c", R"((cat "$0" && find . | cpio --quiet -o -H newc -R 0:0) > ../initramfs)",
         guest_source("initramfs")},
        {.directory = workspace_.path("root")});
  }

  std::string wait_for(const std::string& text) const {
    if (qemu_->wait_for_output(text)) return qemu_->out();
    throw std::runtime_error("the guest does not answer:\n" + qemu_->out() + qemu_->err());
  }

  Workspace workspace_;
  std::optional<Child> qemu_;
  std::ofstream commands_;
  int count_ = 0;
};

}  // namespace

GuestProgram::GuestProgram(const std::string& name, Words (*command)()) {
  programs()[name] = command;
}

Words compile_for_guest(const std::string& source) {
  return (source.ends_with(".cpp") ? target_gxx() : target_gcc()) +
         Words{"-UEMULATED", "-O2", "-g", "-pthread", source_path("tests/" + source)};
}

std::string guest_source(const std::string& name) {
  return source_path("build/arm64-guest/" + name);
}

Outcome in_guest(const std::string& line) {
  static Guest guest;
  return guest.run(line);
}

Outcome beside(const std::string& command, const std::string& line) {
  return in_guest(command + " > said & pid=$!; until grep -qs ready said; do sleep 0.05; done; " +
                  line + "; status=$?; kill -9 $pid; exit $status");
}

::testing::AssertionResult has_frames(const std::string& text, const Words& functions) {
  auto next = functions.begin();
  for (const std::string& function : functions_in(text)) {
    if (next != functions.end() && function == *next) ++next;
  }
  if (next == functions.end()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "no frame of " << *next << " in its place in\n" << text;
}

void ArmKernel::SetUp() {
  REQUIRE_TOOL("qemu-system-aarch64");
  REQUIRE_TOOL("cpio");
}

}  // namespace unspool::testing
