#pragma once

#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/toolchain.hpp"

// Debian's arm64 kernel under qemu-system, for what qemu-user only imitates: ptrace, seccomp,
// cores, the vDSO and signal frames. scripts/arm64-sysroot fetches it. One guest serves all the
// tests.

namespace unspool::testing {

/// Adds a program to the guest's PATH. Define these outside any function, since they are all built
/// before the guest boots. The command is completed with "-o".
struct GuestProgram {
  GuestProgram(const std::string& name, Words (*command)());
};

/// The start of a command that builds an optimized program from a file under tests/.
Words compile_for_guest(const std::string& source);

/// A path in the folder that scripts/arm64-sysroot has filled.
std::string guest_source(const std::string& name);

/// Runs one line of busybox's shell in an empty folder, booting the guest if need be. A crash
/// leaves a file "core" there. unspool is installed under /opt, with its command on the PATH.
Outcome in_guest(const std::string& line);

/// Starts a command, waits until it prints "ready", runs `line` with its ID in $pid, and ends it.
Outcome beside(const std::string& command, const std::string& line);

/// Whether the text has frames of these functions in this order, with any others between.
::testing::AssertionResult has_frames(const std::string& text, const Words& functions);

class ArmKernel : public ::testing::Test {
 protected:
  void SetUp() override;
};

}  // namespace unspool::testing
