/* Chooses where its report goes, as its arguments say, and crashes. */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <unspool/crash.h>

static int* volatile nowhere;

static int take_text(const char* text, size_t length, void* context) {
  const char* manner = context;
  if (strcmp(manner, "refuse") == 0) return 1;
  if (strcmp(manner, "fault") == 0) *nowhere = 2;
  while (strcmp(manner, "hang") == 0) pause();
  if (length == 0) return write(STDOUT_FILENO, "END", 3) != 3;
  return write(STDOUT_FILENO, text, length) != (ssize_t)length;
}

int main(int count, char** arguments) {
  unspool_crash_options options = {.size = sizeof options, .deadline_ms = 2000};
  const char* successor = NULL;
  for (int index = 1; index + 1 < count; index += 2) {
    const char* name = arguments[index];
    char* value = arguments[index + 1];
    if (strcmp(name, "path") == 0) options.output_path = value;
    if (strcmp(name, "descriptor") == 0)
      options.output_descriptor = open(value, O_WRONLY | O_CREAT, 0600);
    if (strcmp(name, "callback") == 0) {
      options.output_callback = take_text;
      options.output_context = value;
    }
    if (strcmp(name, "then") == 0) successor = value;
  }
  const int error = unspool_install_crash_handler(&options);
  if (error != 0) return error == EBADF ? 9 : 1;
  if (successor != NULL) {
    close(options.output_descriptor);
    const int mode = strcmp(successor, "log") == 0 ? O_WRONLY | O_APPEND : O_RDWR;
    if (open(successor, mode | O_CREAT, 0600) != options.output_descriptor) return 1;
  }
  if (chdir("/") != 0) return 1;
  *nowhere = 1;
}
