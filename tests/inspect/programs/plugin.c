/* Build with -DNAME=function and -DROOM=bytes, the size of its frame. */

#include <stdio.h>
#include <unistd.h>

#ifndef ROOM
#define ROOM 8
#endif

__attribute__((noinline)) int NAME(const char* path) {
  volatile char room[ROOM];
  room[0] = 0;
  dprintf(STDOUT_FILENO, "ready in %s\n", path);
  return pause() + room[0];
}

int enter(const char* path) { return NAME(path) + 1; }
