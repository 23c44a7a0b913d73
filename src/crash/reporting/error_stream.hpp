#pragma once

#include <climits>

#include "base/function_ref.hpp"
#include "base/writer.hpp"
#include "crash/clock.hpp"

// Writing a report to standard error, and telling whether that is safe. Descriptor 2 is standard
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

/// Writes to standard error, which may be a full pipe and may be non-blocking, and gives up at a
/// deadline.
class ErrorStream final : public Writer {
 public:
  explicit ErrorStream(Milliseconds deadline) : Writer(storage_), deadline_(deadline) {}

 private:
  Status drain(std::string_view chars) override;

  /// A pipe that polls as writable takes this much without waiting.
  char storage_[PIPE_BUF];
  Milliseconds deadline_;
};

}  // namespace unspool::crash
