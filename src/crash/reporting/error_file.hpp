#pragma once

#include <cstdint>

#include "base/function_ref.hpp"

// Telling whether it is safe to write a report to a descriptor. Descriptor 2 is standard
// error only until the program closes it. Then the next file or socket that it opens takes the
// number, and a report there would damage the program's data. Everything here is thread-safe and
// signal-safe.

namespace unspool::crash {

/// Notes that the file which is at descriptor 2 now has been put there on purpose.
void approve_error_file();

/// Makes a call such as `dup2`, and approves the file if that returns descriptor 2.
int redirect_error_file(FunctionRef<int()> call);

/// Notes that the next file there may have the number by chance. To be called before descriptor 2
/// is closed.
void note_closing_of_error_file();

/// Takes that back, for a file there that may be meant, and is to be judged as one that we did not
/// see coming.
void forget_closing_of_error_file();

/// Whether a report may be written to descriptor 2.
bool may_write_to_stderr();

/// Tells the file at a descriptor from others; 0 if it is closed.
uint64_t file_at(int descriptor);
/// Whether a descriptor that the user has chosen still has that file, or else a log.
bool is_still_for_reports(int descriptor, uint64_t file);

/// Whether it is a regular file that is not empty.
bool has_contents(int descriptor);

}  // namespace unspool::crash
