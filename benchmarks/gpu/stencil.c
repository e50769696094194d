/* Sweeps a five-point stencil over floats, and checks that it has brought back a plane that was disturbed. */

#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 50 };

static __attribute__((noinline)) void relax(int n, float A[n][n], float B[n][n]) {
  for (int step = 0; step < STEPS; step++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        B[i][j] = 0.5f * A[i][j] + 0.125f * (A[i - 1][j] + A[i + 1][j] + A[i][j - 1] + A[i][j + 1]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        A[i][j] = 0.5f * B[i][j] + 0.125f * (B[i - 1][j] + B[i + 1][j] + B[i][j - 1] + B[i][j + 1]);
  }
}

static float plane(int i, int j) { return (float)(i - 2 * j); }

int main(int count, char **arguments) {
  int n = count == 2 ? (int)strtol(arguments[1], NULL, 10) : 0, is_right = 1;
  float (*A)[n] = n > 0 ? calloc(2, sizeof(float[n][n])) : NULL;
  if (!A) return fputs("give a size that fits the memory\n", stderr), 1;
  float (*B)[n] = A + n;
#pragma loopwright off
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      int is_inside = i > 0 && j > 0 && i < n - 1 && j < n - 1;
      B[i][j] = plane(i, j);
      A[i][j] = plane(i, j) + (float)(is_inside ? (i + j) % 2 * 2 - 1 : 0);
    }
  relax(n, A, B);
#pragma loopwright off
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) is_right &= A[i][j] > plane(i, j) - 0.1f && A[i][j] < plane(i, j) + 0.1f;
  free(A);
  return is_right ? 0 : (fputs("the stencil is wrong\n", stderr), 1);
}
