/* A library that crashes as it is set up or torn down, if the program's first argument says so. */
#include "subject.h"

static const char* moment = "";

__attribute__((constructor)) FRAME void set_up_library(int argc, char** argv) {
  if (argc > 1) moment = argv[1];
  if (is(moment, "library_constructor")) fault();
  if (is(moment, "library_constructor_overflow")) descend(100);
}

__attribute__((destructor)) FRAME void tear_down_library(void) {
  if (is(moment, "library_destructor")) fault();
  if (is(moment, "library_destructor_overflow")) descend(100);
}
