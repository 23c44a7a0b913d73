#pragma once

namespace unspool::cli {

/// Input is mapped, so a file that is cut short in the middle of a read raises SIGBUS. From this
/// call on, the command then fails with a message that names the file.
void fail_when_files_vanish();

}  // namespace unspool::cli
