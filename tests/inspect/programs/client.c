/* Prints all that the C API says of a core. Usage: client CORE PROGRAM */

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unspool/inspect.h>

static int stop_at_once(const unspool_frame* frame, void* context) {
  printf("%s %s in %s\n", (const char*)context, frame->function, frame->module);
  return 5;
}

int main(int argc, char** argv) {
  unspool_inspect_options options = {.size = 1, .program = argc > 2 ? argv[2] : NULL};
  const char* error = "";
  if (unspool_inspect_core(argv[1], &options, &error) != NULL || errno != EINVAL) return 2;
  printf("small options: %s\n", error);
  if (unspool_inspect_process(INT_MAX, NULL, NULL) != NULL || errno != ESRCH) return 3;
  if (unspool_inspect_core("", NULL, NULL) != NULL || errno != ENOENT) return 4;
  options.size = sizeof options;
  unspool_report* report = unspool_inspect_core(argv[1], &options, &error);
  if (report == NULL) return puts(error) < 0;

  const unspool_thread* thread = unspool_report_thread(report, 0);
  printf("signal %d: %s\n", thread->signal, thread->cause);
  for (size_t index = 0; unspool_report_warning(report, index) != NULL; ++index) {
    printf("warning: %s\n", unspool_report_warning(report, index));
  }
  const int answer = unspool_report_frames(report, 0, stop_at_once, "top:");
  fflush(stdout);
  const int is_right = answer == 5 &&
                       unspool_report_write(report, -1, UNSPOOL_REPORT_TEXT) == EBADF &&
                       unspool_report_write(report, 1, UNSPOOL_REPORT_JSON) == 0;
  unspool_report_close(report);
  return !is_right;
}
