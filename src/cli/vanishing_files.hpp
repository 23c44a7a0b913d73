#pragma once

namespace unspool::cli {

/// From this call on, the command fails with a message that names the file if one is cut short in
/// the middle of a read. Input is mapped, so that raises SIGBUS.
void fail_when_files_vanish();

}  // namespace unspool::cli
