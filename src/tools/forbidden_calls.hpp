#pragma once

namespace unspool::tools {

/// If this process is under a seccomp filter, finds out which of the handler's optional system
/// calls that punishes, and names them in the environment. Does nothing if they are named already.
void export_forbidden_calls();

}  // namespace unspool::tools
