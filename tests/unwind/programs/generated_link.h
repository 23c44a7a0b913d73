/* A link whose code is made at run time, as by a JIT compiler. It keeps a frame pointer, so that it
   can be guessed. Its registered rules count from sp instead, so they fit one frame size only. */
#pragma once

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "links.h"

enum registration { by_dyn_register, by_register_frame, registration_count };

struct generated_link {
  link_function function;
  unsigned frame_size;
  enum registration registration;
  unw_dyn_info_t info;
  _Alignas(8) unsigned char eh_frame[72];
};

/* Memory for code. With a null `address` it may be anywhere. */
char* map_code(void* address, size_t size);

/* Writes code whose call returns to `return_address`, into the 16 bytes on either side of it.
   `frame_size` is a multiple of 16, below 4096. */
void generate_link(struct generated_link* link, char* return_address, unsigned frame_size);

void register_link(struct generated_link* link, enum registration registration);
void withdraw_link(struct generated_link* link);
