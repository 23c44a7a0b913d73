#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {

/// How a program gets the crash handler.
enum class Mode : uint8_t { preloaded, linked };

std::string mode_name(const ::testing::TestParamInfo<Mode>& info);

std::string unspool_command();
std::string program_source(const std::string& name);

/// Builds a program at -O2 the first time that it is asked for.
std::string program(const std::string& source, Mode mode = Mode::preloaded);

/// The command that runs such a program with the handler.
Words command_for(const std::string& source, Mode mode);

/// Runs programs/crashes.cpp.
Outcome crash(const std::string& kind, Mode mode = Mode::preloaded, const Words& environment = {});

/// "FILE:LINE" of the first line of a program's source that holds `text`.
std::string place_of(const std::string& source, const std::string& text);

size_t count_of(const std::string& text, const std::string& part);
size_t report_count(const Outcome& outcome);

/// The paragraph of a report whose title holds `title`; empty if there is none.
std::string thread_in(const std::string& report, const std::string& title);

/// The function of each frame line, without its parameters.
Words functions_in(const std::string& text);

}  // namespace unspool::testing
