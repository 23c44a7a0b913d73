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

/// These tell a file from others. They are 0 if there is none.
uint64_t file_at(int descriptor);
uint64_t file_named(const char* path);

/// What is at a descriptor that the user has chosen for reports.
struct ChosenFile {
  uint64_t file = 0;
  /// A hash; 0 without /proc.
  uint64_t path = 0;

  static ChosenFile at(int descriptor);
  /// Whether the descriptor still has this file, or one that has taken its path, as a new log does.
  bool is_at(int descriptor) const;
};

/// Whether it is a regular file that is not empty.
bool has_contents(int descriptor);

}  // namespace unspool::crash
