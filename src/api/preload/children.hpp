#pragma once

namespace unspool::preload {

/// Whether this process has waited for a child that died of the signal. Thread-safe and
/// signal-safe.
bool has_child_died_of(int signal);

}  // namespace unspool::preload
