/* Cuts short the library at argv[1] while it is loaded, and then calls into it. */
#include <dlfcn.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int (*function)(void) = (int (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "function");
  if (truncate(argv[1], argc > 2 ? 4096 : 0) != 0) return 1;
  return function() + 1;
}
