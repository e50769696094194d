// loopwright run -O3 --always
// gcc 12 gives an access of such a worker a base address of zero, and could then take the worker to write nothing.
#include <stdio.h>

static double a[12][12], c[12][23];

__attribute__((noinline)) void nest(unsigned n, int x) {
  for (unsigned short i = 0; i < n; i += 3)
    for (unsigned char j = 1; j < n; ++j) {
      c[i][j - 1] = x - x;
      c[i][j + 1] = c[i][j + j] * c[i][j];
      a[i][j] = x;
    }
}

int main(int count, char **words) {
  (void)words;
  c[9][1] = 2;
  c[9][11] = 7;
  for (int j = 2; j < 23; j += 2) c[9][j] = 3;
  nest(10 + count, count);
  printf("%g %g\n", a[9][10], c[9][11]);
  return 0;
}
