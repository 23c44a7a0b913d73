#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include <unspool/unspool.h>

static int print_frame(const unspool_frame* frame, void* context) {
  (void)context;
  printf("  %s at %s:%u\n", frame->function, frame->file, frame->line);
  return 0;
}

int main(void) {
  const pid_t child = fork();
  if (child < 0) return 1;
  if (child == 0) _exit(pause());
  usleep(100000);

  const char* error = NULL;
  unspool_report* report = unspool_inspect_process(child, NULL, &error);
  kill(child, SIGKILL);
  if (report == NULL) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  const unspool_thread* thread = NULL;
  for (size_t index = 0; (thread = unspool_report_thread(report, index)) != NULL; ++index) {
    printf("thread %d \"%s\"\n", thread->id, thread->name);
    unspool_report_frames(report, index, print_frame, NULL);
  }
  unspool_report_close(report);
  return 0;
}
