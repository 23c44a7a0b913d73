#pragma once

#include "tools/logs/log_entries.hpp"

// Each reads one writer's forms from a message of `for_each_message`, whatever prefix it has. The
// entry's end counts from the start of the message.

namespace unspool::tools {

std::optional<LogEntry> read_kernel_message(std::string_view message);
std::optional<LogEntry> read_coredump_message(std::string_view message);
std::optional<LogEntry> read_glog_message(std::string_view message);
std::optional<LogEntry> read_boost_message(std::string_view message);

}  // namespace unspool::tools
