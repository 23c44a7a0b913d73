/* AArch64 frames whose size depends on the SVE vector length. Build with -march=armv8.2-a+sve and
   without frame pointers, so that their tables need the register VG. */
#pragma once

#include <arm_sve.h>
#include <stdlib.h>
#include <sys/prctl.h>

static volatile float vector_sink;

/* It takes a vector, and so saves its caller's on the stack. */
__attribute__((noipa)) static void inner_vectors(void (*action)(void), svfloat32_t given) {
  action();
  vector_sink = svaddv(svptrue_b32(), given);
}

__attribute__((noipa)) static void outer_vectors(void (*action)(void)) {
  svfloat32_t kept = svdup_f32(vector_sink);
  __asm__ volatile("" : : "r"(&kept) : "memory");
  inner_vectors(action, kept);
  vector_sink = svaddv(svptrue_b32(), kept);
}

/* Gives the calling thread vectors of this many bytes. */
static inline void use_vectors_of(int bytes) {
  if ((prctl(PR_SVE_SET_VL, bytes) & PR_SVE_VL_LEN_MASK) != bytes) abort();
}
