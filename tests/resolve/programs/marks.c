/* Prints the functions of each thread of a core, with their marks. */
#include <stdio.h>
#include <unspool/inspect.h>

static int print_frame(const unspool_frame* frame, void* context) {
  (void)context;
  printf("%s%s%s%s%s ", frame->function, frame->marks & UNSPOOL_FRAME_TAIL_CALL ? "(tail)" : "",
         frame->marks & UNSPOOL_FRAME_INTERPRETED ? "(interpreted)" : "",
         frame->marks & UNSPOOL_FRAME_SHARED_CODE ? "(shared)" : "",
         frame->marks & UNSPOOL_FRAME_BEFORE_GAP ? "(gap)" : "");
  return 0;
}

int main(int argc, char** argv) {
  unspool_report* report = argc == 2 ? unspool_inspect_core(argv[1], NULL, NULL) : NULL;
  if (report == NULL) return 1;
  for (size_t index = 0; unspool_report_thread(report, index) != NULL; ++index) {
    unspool_report_frames(report, index, print_frame, NULL);
    puts("");
  }
  unspool_report_close(report);
  return 0;
}
