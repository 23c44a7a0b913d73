/* A route is a chain of calls that a test puts together from links. It notes each link's return
   address on the way down, so a trace from its end can be checked without another unwinder. */
#pragma once

#include "apis.h"
#include "links.h"

enum { max_links = 52 };

struct route {
  link_function links[max_links];
  size_t length;
  /* Called beneath the last link. */
  void (*at_end)(struct route* route);
  /* For `at_end` and the links. */
  void* data;

  /* Some link makes more than one frame. */
  int has_long_links;
  /* Some link has no unwind information. */
  int is_guessed;
  /* Others' code starts the stack, so neither the reason to stop nor the guesses are known. */
  int has_foreign_start;
  /* A walk must make no system call. */
  int is_warm;

  /* How many links have been entered, and the address at which each will go on. */
  size_t depth;
  uintptr_t return_addresses[max_links];
  /* What unspool_capture gave at the last `check_walks`. */
  struct trace seen;
};

void add_links(struct route* route, link_function link, size_t count);

/* Calls the links of a `struct route`, each beneath the one before. */
void follow(void* route);

/* Whether the trace has the frames of the outermost `depth` links, in their order. */
int has_links(const struct route* route, size_t depth, const struct trace* trace);

/* Walks from the end of the route with each API, and checks the traces. */
void check_walks(struct route* route);

/* The same for one API, from a context that lies beneath `depth` of the links. */
void check_context_walk(const struct route* route, size_t depth, int api, void* context);

/* Calls `run` until the route's walks are warm, and then as often again. */
void run_cold_then_warm(struct route* route, void (*run)(void* argument), void* argument);
