/* crowd WHAT COUNT: has that many threads alive at once, or one after another. */
#include "subject.h"

static pthread_barrier_t stage;

static void* stay(void* unused) {
  pthread_barrier_wait(&stage);
  pthread_barrier_wait(&stage);
  return unused;
}

static void* leave(void* by_exit) {
  if (by_exit != NULL) pthread_exit(NULL);
  return NULL;
}

static int mapping_count(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  CHECK(maps != NULL);
  int count = 0;
  for (char line[8 * kib]; !feof(maps) && !ferror(maps) && fgets(line, sizeof line, maps);) ++count;
  fclose(maps);
  return count;
}

/* Both return the number of mappings that the threads added. */
static int all_at_once(int count) {
  pthread_t threads[count];
  pthread_barrier_init(&stage, NULL, count + 1);
  const int before = mapping_count();
  for (int index = 0; index < count; ++index) {
    threads[index] = start_thread_with(64 * kib, stay, NULL);
  }
  pthread_barrier_wait(&stage);
  const int added = mapping_count() - before;
  pthread_barrier_wait(&stage);
  for (int index = 0; index < count; ++index) join(threads[index]);
  return added;
}

static int in_turn(int count) {
  const int before = mapping_count();
  for (int index = 0; index < count; ++index) {
    join(start_thread_with(64 * kib, leave, index % 2 == 0 ? &index : NULL));
  }
  return mapping_count() - before;
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  const int count = atoi(argv[2]);
  const int added = is(argv[1], "mappings_left") ? in_turn(count) : all_at_once(count);
  printf("%d\n", is(argv[1], "threads") ? count : added);
  return 0;
}
