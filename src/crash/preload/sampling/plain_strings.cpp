// What the linker makes this library call for `memcpy` and its like. A sanitizer replaces those,
// and takes a sample's use of them for a race or a bad read of the program's. So a process that is
// being sampled gets plain loops. The volatile keeps them from becoming such calls again.

#include "crash/preload/sampling/timers.hpp"
#include "process/memory.hpp"

namespace unspool::preload {

#define UNSPOOL_PLAIN(Result, name, parameters)        \
  Result real_##name parameters asm("__real_" #name);  \
  Result plain_##name parameters asm("__wrap_" #name); \
  Result plain_##name parameters

UNSPOOL_PLAIN(void*, memmove, (void* to, const void* from, size_t size)) {
  if (!is_sampling) return real_memmove(to, from, size);
  using Word [[gnu::aligned(1), gnu::may_alias]] = uint64_t;
  auto* out = static_cast<volatile uint8_t*>(to);
  const auto* in = static_cast<const uint8_t*>(from);
  if (to_address(to) - to_address(from) < size) {
    while (size-- != 0) out[size] = in[size];
    return to;
  }
  for (; size >= sizeof(Word); size -= sizeof(Word), in += sizeof(Word), out += sizeof(Word))
    *reinterpret_cast<volatile Word*>(out) = process::peek(to_address(in));
  while (size-- != 0) *out++ = *in++;
  return to;
}

UNSPOOL_PLAIN(void*, memcpy, (void* to, const void* from, size_t size)) {
  return is_sampling ? plain_memmove(to, from, size) : real_memcpy(to, from, size);
}

UNSPOOL_PLAIN(void*, memset, (void* to, int byte, size_t size)) {
  if (!is_sampling) return real_memset(to, byte, size);
  while (size-- != 0) static_cast<volatile uint8_t*>(to)[size] = static_cast<uint8_t>(byte);
  return to;
}

UNSPOOL_PLAIN(int, memcmp, (const uint8_t* one, const uint8_t* other, size_t size)) {
  if (!is_sampling) return real_memcmp(one, other, size);
  for (const volatile uint8_t* next = one; size != 0; --size) {
    if (const int difference = *next++ - *other++) return difference;
  }
  return 0;
}

/// clang calls it where only equality matters.
int plain_bcmp(const uint8_t* one, const uint8_t* other, size_t size) asm("__wrap_bcmp");
int plain_bcmp(const uint8_t* one, const uint8_t* other, size_t size) {
  return plain_memcmp(one, other, size);
}

UNSPOOL_PLAIN(const uint8_t*, memchr, (const uint8_t* bytes, int wanted, size_t size)) {
  if (!is_sampling) return real_memchr(bytes, wanted, size);
  for (; size != 0; --size, ++bytes) {
    if (*static_cast<const volatile uint8_t*>(bytes) == static_cast<uint8_t>(wanted)) return bytes;
  }
  return nullptr;
}

UNSPOOL_PLAIN(size_t, strlen, (const uint8_t* text)) {
  return is_sampling ? static_cast<size_t>(plain_memchr(text, 0, SIZE_MAX) - text)
                     : real_strlen(text);
}

}  // namespace unspool::preload
