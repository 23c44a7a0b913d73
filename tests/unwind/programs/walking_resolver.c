/* Makes a plugin call back while it is being relocated, before the loader admits to having it. */
#include "links.h"

void walk_while_loading(link_function link);

__attribute__((used)) static link_function resolve_link(void) {
  walk_while_loading(plain_link);
  return plain_link;
}

__attribute__((visibility("hidden"), ifunc("resolve_link"))) void resolved_link(void* argument,
                                                                                next_function next);

void call_resolved_link(void* argument, next_function next) { resolved_link(argument, next); }
