/* Adds a product of two matrices of floats to a third several times, and checks a diagonal of the result. */

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 10 };

static __attribute__((noinline)) void multiply(int n, float A[n][n], float B[n][n], float C[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) C[i][j] += A[i][k] * B[k][j];
}

int main(int count, char **arguments) {
  int n = count == 2 ? (int)strtol(arguments[1], NULL, 10) : 0, is_right = 1;
  float (*A)[n] = n > 0 ? calloc(3, sizeof(float[n][n])) : NULL;
  if (!A) return fputs("give a size that fits the memory\n", stderr), 1;
  float (*B)[n] = A + n, (*C)[n] = B + n;
  /* Small integers, whose sums are exact. */
#pragma loopwright off
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) A[i][j] = (float)((i + 2 * j) % 5 - 2), B[i][j] = (float)((3 * i + j) % 7 - 2);
#pragma loopwright off
  for (int round = 0; round < ROUNDS; round++) multiply(n, A, B, C);
#pragma loopwright off
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += A[i][k] * B[k][n - 1 - i];
    is_right &= C[i][n - 1 - i] == ROUNDS * sum;
  }
  free(A);
  return is_right ? 0 : (fputs("the product is wrong\n", stderr), 1);
}
