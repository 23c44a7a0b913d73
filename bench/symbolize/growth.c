/* growth loaded|reloaded COUNT: names an address in each of ./0.so and so on, which are all loaded
   or are loaded in turn. Prints the milliseconds of naming and the peak memory in KiB. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unspool/symbolizer.h>

static int count_lines(const unspool_frame* frame, void* count) {
  *(long*)count += frame->line != 0;
  return 0;
}

static void* open_library(long index) {
  char path[32];
  snprintf(path, sizeof path, "./%ld.so", index);
  void* library = dlopen(path, RTLD_NOW);
  if (library == NULL) exit(1);
  return library;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long count = strtol(argv[2], NULL, 10);
  long named = 0;
  clock_t spent = 0;
  for (long index = 0; strcmp(argv[1], "loaded") == 0 && index < count; ++index)
    open_library(index);
  for (long index = 0; index < count; ++index) {
    void* library = open_library(index);
    const uintptr_t address = (uintptr_t)dlsym(library, "enter");
    const clock_t start = clock();
    unspool_symbolize(address, UNSPOOL_EXACT_ADDRESS, count_lines, &named);
    spent += clock() - start;
    dlclose(library);
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%.1f %ld\n", 1000.0 * (double)spent / CLOCKS_PER_SEC, usage.ru_maxrss);
  return named != count;
}
