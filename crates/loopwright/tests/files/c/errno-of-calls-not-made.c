// loopwright run
#include <errno.h>
#include <math.h>
#include <stdio.h>

static int scale(int n, int m, double x, double *a) {
  errno = 0;
  for (int i = 0; i < n; i++) {
    a[i] *= 2;
    for (int j = 0; j < m; j++) a[i] += sqrt(x) + (a[i] > 1e9 ? log(x - 5) : acos(i / 16.0 + 1 - m));
  }
  return errno == EDOM;
}

int main(void) {
  static double a[12] = {1, 2, 3};
  printf("%d", scale(12, 0, -1, a));
  printf(" %d", scale(12, 1, 4, a));
  printf(" %.6f", a[2]);
  printf(" %d\n", scale(12, 1, -1, a));
  return 0;
}
