// loopwright explain --target opencl --cpu x86-64

/* The copies would take longer than the sums, so only the CPU gets a kernel. */
void add(float *restrict to, const float *restrict from) {
  for (int i = 0; i < 1000000; i++) to[i] += from[i];
}
