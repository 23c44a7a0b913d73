#pragma once

#include <string>
#include <vector>

// The tools for the architecture under test, which in a cross build is not the machine's. A test
// that builds and runs its programs only through these may have the label "portable".

namespace unspool::testing {

using Words = std::vector<std::string>;

Words operator+(Words left, const Words& right);

/// The start of a command line for gcc, g++ or clang.
Words target_gcc();
Words target_gxx();
Words target_clang();

/// Puts the emulator, if there is one, before a command.
Words on_target(const Words& command);
bool is_emulated();

}  // namespace unspool::testing
