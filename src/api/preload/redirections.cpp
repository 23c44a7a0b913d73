// The calls with which a program closes descriptor 2, or puts a file there on purpose.

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "api/preload/wrapper.hpp"
#include "crash/error_stream.hpp"

namespace unspool::preload {
namespace {

int redirect(int from, int to, FunctionRef<int()> call) {
  if (to != STDERR_FILENO || from == to) return call();
  crash::renew_approval_of_error_file();
  const int result = call();
  if (result == STDERR_FILENO) crash::approve_error_file();
  return result;
}

[[gnu::noinline]] int copy_to_lowest(int from, int (*control)(int, int, long)) {
  return redirect(from, STDERR_FILENO, [&] { return control(from, F_DUPFD, STDERR_FILENO); });
}

}  // namespace

UNSPOOL_WRAPPER(int, close, (int descriptor)) {
  if (descriptor == STDERR_FILENO) crash::note_closing_of_error_file();
  return next_close.get()(descriptor);
}

UNSPOOL_WRAPPER(int, fclose, (FILE * stream)) {
  if (stream == stderr) crash::note_closing_of_error_file();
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
  return redirect(from, to, [&] { return next_dup2.get()(from, to); });
}

UNSPOOL_WRAPPER(int, dup3, (int from, int to, int flags)) {
  return redirect(from, to, [&] { return next_dup3.get()(from, to, flags); });
}

/// Old programs close descriptor 2 and then call this. A copy of a socket or a data file may land
/// there by chance.
UNSPOOL_WRAPPER(int, dup, (int from)) {
  const int result = next_dup.get()(from);
  if (result == STDERR_FILENO &&
      (sys::direct_call(SYS_fcntl, result, F_GETFL) & O_ACCMODE) == O_WRONLY) {
    crash::approve_error_file();
  }
  return result;
}

UNSPOOL_WRAPPER(int, fcntl, (int from, int command, long argument)) {
  const bool is_copy = command == F_DUPFD && static_cast<int>(argument) == STDERR_FILENO;
  return is_copy ? copy_to_lowest(from, next_fcntl.get())
                 : next_fcntl.get()(from, command, argument);
}
UNSPOOL_ALIAS(fcntl, fcntl64);

UNSPOOL_WRAPPER(FILE*, freopen, (const char* path, const char* mode, FILE* stream)) {
  FILE* const result = next_freopen.get()(path, mode, stream);
  if (result == stderr && fileno(result) == STDERR_FILENO) crash::approve_error_file();
  return result;
}
UNSPOOL_ALIAS(freopen, freopen64);

}  // namespace unspool::preload
