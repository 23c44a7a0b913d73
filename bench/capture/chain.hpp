#pragma once

#include <cstddef>

/// A stack is made by calling a list of links: each calls the next, and the last does the work.
struct Link {
  void (*call)(const Link* rest);
};

/// The functions of one build of chain.cpp, even_chain.cpp or many_links.S.
struct LinkSet {
  const Link* links;
  size_t count;
};

extern "C" const LinkSet plain_links;
extern "C" const LinkSet frame_pointer_links;
extern "C" const LinkSet many_links;
extern "C" const LinkSet all_sizes_links;
extern "C" const LinkSet even_links;
extern "C" const LinkSet even_frame_pointer_links;
extern "C" const LinkSet realigned_links;
extern "C" const LinkSet plugin_links;
