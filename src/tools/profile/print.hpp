#pragma once

#include "base/writer.hpp"
#include "tools/profile/call_tree.hpp"

// The formats of a profile. Thread-safe.

namespace unspool::tools {

/// A line for each stack: "THREAD;OUTERMOST;...;INNERMOST COUNT".
void print_folded(Writer& out, const CallTree& tree);

/// An SVG image that needs no other file.
void print_flame_graph(Writer& out, const Profile& profile, const CallTree& tree);

/// The compressed protocol buffer that pprof reads. Throws `InputError` unless `can_print_pprof`.
void print_pprof(Writer& out, const Profile& profile);
/// That takes two libraries which a build may lack.
bool can_print_pprof();

/// The `summary_of` the profile, and a table of the functions that have most samples.
void print_top_functions(Writer& out, const Profile& profile, const CallTree& tree);

/// Lines that say how many samples there are, and then what the profile lacks.
std::vector<std::string> summary_of(const Profile& profile);

}  // namespace unspool::tools
