/* A link is a function that makes a frame of some kind, and calls `next(argument)` beneath it. */
#pragma once

typedef void (*next_function)(void* argument);
typedef void (*link_function)(void* argument, next_function next);

/* 400 bytes, unless PADDING is defined. */
void plain_link(void* argument, next_function next);
/* Most of a page. */
void wide_link(void* argument, next_function next);
/* Skips at least one page. */
void multipage_link(void* argument, next_function next);
/* 64 KiB. */
void huge_link(void* argument, next_function next);
/* 2 MiB. */
void giant_link(void* argument, next_function next);
/* Is found from its frame pointer, whatever the compiler's flags. */
void alloca_link(void* argument, next_function next);
/* The same with 40,000 bytes. */
void huge_alloca_link(void* argument, next_function next);
/* gcc describes this one with DWARF expressions. */
void realigned_link(void* argument, next_function next);
