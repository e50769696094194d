/* The floating-point environment of a thread. <fenv.h> is in libm, with which a program need not be linked. */

#if defined __x86_64__
/* Generated code computes with SSE. Some of libm reads its rounding mode from the x87 unit, and raises flags there. */
typedef struct {
  uint32_t sse;
  /* The control word comes first, then the status word. */
  uint32_t x87[7];
} float_environment;

enum { ALL_FLAGS = 0x3f };

LW_INLINE void set_environment(float_environment environment) {
  __asm__ volatile("ldmxcsr %0\n\tfldenv %1" : : "m"(environment.sse), "m"(environment.x87));
}

LW_INLINE float_environment get_environment(void) {
  float_environment environment;
  /* fnstenv masks all exceptions after it has stored them. */
  __asm__ volatile("stmxcsr %0\n\tfnstenv %1\n\tfldcw %1" : "=m"(environment.sse), "=m"(environment.x87));
  return environment;
}

LW_INLINE int raised_flags(void) {
  uint32_t sse;
  uint16_t x87;
  __asm__ volatile("stmxcsr %0\n\tfnstsw %1" : "=m"(sse), "=m"(x87));
  return (sse | x87) & ALL_FLAGS;
}

LW_INLINE void raise_flags(int flags) { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flags); }

/* A trap is enabled where its mask is clear. */
LW_INLINE int has_traps(void) { return (__builtin_ia32_stmxcsr() >> 7 & ALL_FLAGS) != ALL_FLAGS; }

#elif defined __aarch64__
typedef struct {
  uint64_t control, status;
} float_environment;

enum { ALL_FLAGS = 0x9f };

LW_INLINE void set_environment(float_environment environment) {
  __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(environment.control), "r"(environment.status));
}

LW_INLINE float_environment get_environment(void) {
  float_environment environment;
  __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(environment.control), "=r"(environment.status));
  return environment;
}

LW_INLINE int raised_flags(void) { return get_environment().status & ALL_FLAGS; }

LW_INLINE void raise_flags(int flags) { __asm__ volatile("msr fpsr, %0" : : "r"(get_environment().status | flags)); }

LW_INLINE int has_traps(void) { return (get_environment().control >> 8 & ALL_FLAGS) != 0; }

#else
#include <fenv.h>

/* Standard C cannot enable a trap. */
LW_INLINE int has_traps(void) { return 0; }

typedef fenv_t float_environment;

LW_INLINE void set_environment(float_environment environment) { fesetenv(&environment); }

LW_INLINE float_environment get_environment(void) {
  float_environment environment;
  fegetenv(&environment);
  return environment;
}

LW_INLINE int raised_flags(void) { return fetestexcept(FE_ALL_EXCEPT); }
LW_INLINE void raise_flags(int flags) { feraiseexcept(flags); }
#endif
