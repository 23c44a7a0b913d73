#include "cli/vanishing_files.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "cli/command.hpp"
#include "process/maps.hpp"
#include "process/module.hpp"

namespace unspool::cli {
namespace {

[[noreturn]] void fail_for(std::string_view path) {
  static std::atomic_flag is_failing;
  // The first thread to get here ends the others.
  while (is_failing.test_and_set()) pause();
  char buffer[1024];
  DescriptorWriter(STDERR_FILENO, buffer)
      .text("unspool: ")
      .printable(path)
      .text(": the file was cut short, or its device failed, while it was being read\n");
  _exit(exit_failure);
}

void on_bus_error(int number, siginfo_t* info, void* /*context*/) {
  if (info->si_code == BUS_ADRERR) {
    const Address address = to_address(info->si_addr);
    static_cast<void>(process::for_each_mapping(
        process::Module::this_process, [&](const process::Mapping& mapping) {
          if (mapping.inode != 0 && mapping.range.contains(address)) fail_for(mapping.path);
          return true;
        }));
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void fail_when_files_vanish() {
  struct sigaction action{};
  // A program that we start must inherit an ignored signal as ignored.
  if (sigaction(SIGBUS, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace unspool::cli
