// Nests whose IR invites a wrong kernel or a wrong splice. The output must be the same with and without Loopwright.

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
enum { N = 1000 };
double a[N], b[N], c[N];
int errors[N], numbers[N];

APART void show(const char *name) {
  double sum = 0;
  for (volatile int i = 0; i < N; i++) sum += errors[i] + numbers[i] + (isnan(a[i]) ? 1 : a[i]) + b[i];
  printf("%s %a\n", name, sum);
}

// The address of errno is computed once, before the loop.
APART void reads_errno(int n) {
  for (int i = 0; i < n; i++) {
    errno = 0;
    a[i] = sqrt(b[i]);
    errors[i] = errno;
  }
}

// Only the cosine may set errno.
APART void has_quiet_root(int n) {
  for (int i = 0; i < n; i++) a[i] = cos(b[i]) + __builtin_elementwise_sqrt(b[i]);
}

// Each loop leaves straight into the next, and the third keeps the three from being one region.
APART void in_a_row(double *restrict x, double *restrict y, volatile double *z) {
  for (int i = 0; i < N; i++) x[i] = exp(y[i]);
  for (int i = 0; i < N; i++) y[i] = sin(y[i]);
  for (int i = 0; i < N; i++) z[i] = 0;
}

// At -O3 the module declares the masked loads and stores that the next function's kernel uses.
APART void vectorised(int n, double *restrict x, double *restrict y) {
  for (int i = 0; i < n; i++)
    if (y[i] > 0) x[i] += y[i];
}

APART void masked(int n, double *restrict x, double *restrict y) {
#pragma clang loop vectorize(disable) unroll(disable) interleave(disable)
  for (int i = 0; i < n; i++)
    if (y[i] > 0) x[i] += y[i];
}

// The nest runs twice, by way of a cycle with two entries, and `x` lives on in between.
APART void comes_back(int skips) {
  int x, round = 0, i;
  if (skips) goto after;
again:
  for (i = 0; i < N; i++) {
    if (round == 0 && i == 0) x = 100;
    numbers[i] = ++x;
  }
after:
  if (++round < 2) goto again;
}

APART _Noreturn void stop(void) {
  show("stopped");
  exit(0);
}

// The check follows the load in the text, and fails before it in time.
APART void stops_first(long n, long length, int *restrict x, int *restrict y, long *shift) {
  for (long i = 0; i < n; i++) {
    x[i] = i >= 50 ? y[*shift + i] : 1;
    if (i * 2 >= length) stop();
  }
}

int main(void) {
  volatile int n = N, zero = 0;
  long *volatile nowhere = NULL;
  for (volatile int i = 0; i < N; i++) b[i] = i % 10 == 3 ? -1 : i % 7;
  reads_errno(n);
  show("errno");
  errno = 0;
  has_quiet_root(n);
  printf("%d\n", errno);
  in_a_row(a, b, c);
  vectorised(n, a, b);
  masked(n, a, b);
  comes_back(zero);
  show("others");
  stops_first(n, zero + 10, numbers, errors, nowhere);
}
