// The calls with which a program closes descriptor 2, or puts a file there on purpose.

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "crash/preload/thread_state.hpp"
#include "crash/preload/wrapper.hpp"
#include "crash/reporting/error_file.hpp"

namespace unspool::preload {
namespace {

int redirect(int to, FunctionRef<int()> call) {
  return to == STDERR_FILENO ? crash::redirect_error_file(call) : call();
}

enum class Intent : uint8_t { likely, doubtful };

/// Old programs, and Perl, close descriptor 2 and then copy their log to the lowest free number. A
/// copy of a socket or a data file may land there by chance.
int note_copy(int copy, Intent intent) {
  if (copy != STDERR_FILENO || (sys::direct_call(SYS_fcntl, copy, F_GETFL) & O_ACCMODE) != O_WRONLY)
    return copy;
  if (intent == Intent::likely) crash::approve_error_file();
  if (intent == Intent::doubtful && !is_state_borrowed()) crash::forget_closing_of_error_file();
  return copy;
}

[[gnu::noinline]] int copy_to_lowest(int from, int command, int least,
                                     int (*control)(int, int, long)) {
  const auto call = [&] { return control(from, command, least); };
  if (command == F_DUPFD && least == STDERR_FILENO) return crash::redirect_error_file(call);
  return note_copy(call(), command == F_DUPFD ? Intent::likely : Intent::doubtful);
}

/// A stream in memory has no descriptor, which is no error of the program's.
bool is_at_error_descriptor(FILE* stream) {
  const int error_before = errno;
  const bool is_there = stream != nullptr && fileno(stream) == STDERR_FILENO;
  errno = error_before;
  return is_there;
}

}  // namespace

UNSPOOL_WRAPPER(int, close, (int descriptor)) {
  if (descriptor == STDERR_FILENO) crash::note_closing_of_error_file();
  return next_close.get()(descriptor);
}

UNSPOOL_WRAPPER(int, fclose, (FILE * stream)) {
  if (is_at_error_descriptor(stream)) crash::note_closing_of_error_file();
  return next_fclose.get()(stream);
}

UNSPOOL_WRAPPER(int, close_range, (unsigned first, unsigned last, int flags)) {
  UNSPOOL_REQUIRE(close_range);
  if (first <= STDERR_FILENO && last >= STDERR_FILENO) crash::note_closing_of_error_file();
  return next_close_range.get()(first, last, flags);
}

UNSPOOL_WRAPPER(void, closefrom, (int first)) {
  if (first <= STDERR_FILENO) crash::note_closing_of_error_file();
  if (next_closefrom.get() != nullptr) next_closefrom.get()(first);
}

UNSPOOL_WRAPPER(int, dup2, (int from, int to)) {
  // A daemon's log may be in place already. But this is also a test of whether a file is open.
  if (from == to) return note_copy(next_dup2.get()(from, to), Intent::doubtful);
  return redirect(to, [&] { return next_dup2.get()(from, to); });
}

UNSPOOL_WRAPPER(int, dup3, (int from, int to, int flags)) {
  return redirect(to, [&] { return next_dup3.get()(from, to, flags); });
}

UNSPOOL_WRAPPER(int, dup, (int from)) { return note_copy(next_dup.get()(from), Intent::likely); }

UNSPOOL_WRAPPER(int, fcntl, (int from, int command, long argument)) {
  const auto least = static_cast<int>(argument);
  const bool is_copy = (command == F_DUPFD || command == F_DUPFD_CLOEXEC) && least <= STDERR_FILENO;
  return is_copy ? copy_to_lowest(from, command, least, next_fcntl.get())
                 : next_fcntl.get()(from, command, argument);
}
UNSPOOL_ALIAS(fcntl, fcntl64);

UNSPOOL_WRAPPER(FILE*, freopen, (const char* path, const char* mode, FILE* stream)) {
  const bool was_there = is_at_error_descriptor(stream);
  FILE* const result = next_freopen.get()(path, mode, stream);
  if (result == nullptr && was_there) crash::note_closing_of_error_file();
  if (result == stderr && fileno(result) == STDERR_FILENO) crash::approve_error_file();
  return result;
}
UNSPOOL_ALIAS(freopen, freopen64);

}  // namespace unspool::preload
