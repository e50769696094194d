// loopwright run
#include "arrays.h"

KERNEL void relax(int steps, int n, double A[n][n], double B[n][n]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) B[i][j] = 0.25 * (A[i - 1][j] + A[i + 1][j] + A[i][j - 1] + A[i][j + 1]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) A[i][j] = 0.25 * (B[i - 1][j] + B[i + 1][j] + B[i][j - 1] + B[i][j + 1]);
  }
}

KERNEL void in_place(int n, float A[n][n]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++) A[i][j] = 0.5f * (A[i - 1][j] + A[i][j - 1]) - A[i][j];
}

KERNEL void filter(int n, unsigned char in[n + 8][n + 8], int out[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int y = 0; y < 9; y++)
        for (int x = 0; x < 9; x++) out[i][j] = out[i][j] / 2 + in[i + y][j + x];
}

int main(void) {
  void *A = doubles(75 * 75), *B = doubles(75 * 75);
  relax(9, 75, A, B);
  show("relaxed", A, 75 * 75 * 8);
  show("beside it", B, 75 * 75 * 8);
  A = floats(50 * 50);
  in_place(50, A);
  show("in place", A, 50 * 50 * 4);
  A = bytes(49 * 49), B = ints(41 * 41);
  filter(41, A, B);
  show("filtered", B, 41 * 41 * 4);
}
