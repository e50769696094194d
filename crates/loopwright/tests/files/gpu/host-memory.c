// loopwright run
// A copy must not fault or write where the loops themselves do not.
#include "arrays.h"
#include <sys/mman.h>

KERNEL void add_where(int n, const int *mask, const float *x, float *y) {
  for (int i = 0; i < n; i++)
    if (mask[i]) y[i] += x[i];
}

KERNEL void shift(int n, const float *from, float *to) {
  for (int i = 0; i < n; i++) to[i] = from[i] * 2;
}

int main(void) {
  enum { PAGE = 65536, COUNT = PAGE / 4 };
  int *mask = calloc(2 * COUNT, 4);
  float *x = floats(2 * COUNT), *y = floats(2 * COUNT);
  float *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < COUNT; i++) mask[i] = next_random() % 2, pages[i] = x[i];

  mprotect(pages + COUNT, PAGE, PROT_READ);
  add_where(2 * COUNT, mask, y, pages);
  show("half is read-only", pages, 2 * PAGE);
  mprotect(pages + COUNT, PAGE, PROT_NONE);
  add_where(2 * COUNT, mask, pages, y);
  show("half is missing", y, 2 * PAGE);
  shift(COUNT, x, x + 1);
  show("overlapping", x, 2 * PAGE);
}
