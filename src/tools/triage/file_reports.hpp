#pragma once

#include <string>

#include "tools/debug_files.hpp"
#include "tools/text_input.hpp"

namespace unspool::tools::triage {

/// Visits the report of a core, or the outline of each saved report in a file. Throws `InputError`
/// if there is any that cannot be read, after visiting those that can. Thread-safe.
void for_each_report_in(const std::string& path, DebugFiles& files, std::string_view sysroot,
                        const TextInput::ReportVisitor& visit);

}  // namespace unspool::tools::triage
