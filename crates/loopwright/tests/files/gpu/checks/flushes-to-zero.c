// loopwright run -O3 --target opencl --always
#include "../arrays.h"

KERNEL void shrink(int n, float *x) {
  for (int i = 0; i < n; i++) x[i] *= 1e-20f;
}

int main(void) {
#if defined __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 1 << 15);
#else
  __asm__ volatile("msr fpcr, %0" : : "r"(1L << 24));
#endif
  float x[40] = {1e-20f};
  shrink(40, x);
  printf("%g\n", x[0]);
}
