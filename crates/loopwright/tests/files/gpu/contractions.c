// loopwright run
#include "arrays.h"

KERNEL void product(int n, int m, int depth, float A[n][depth], float B[depth][m], float C[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < depth; k++) C[i][j] += A[i][k] * B[k][j];
}

KERNEL void triangle(int n, double scale, double A[n][n], double C[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = j; k <= i; k++) C[i][j] -= scale * A[i][k] * A[j][k];
}

KERNEL void shortest(int batches, int n, int A[][n][n], int C[][n][n]) {
  for (int b = 0; b < batches; b++)
    for (int k = 0; k < n; k++)
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
          int through = A[b][i][k] + A[b][k][j];
          C[b][i][j] = through < C[b][i][j] ? through : C[b][i][j];
        }
}

KERNEL void convolution(int channels, int n, int taps, float in[][n + taps], float weights[][channels][taps],
                        float out[][n]) {
  for (int o = 0; o < channels; o++)
    for (int x = 0; x < n; x++) {
      float sum = 0;
      for (int c = 0; c < channels; c++)
        for (int t = 0; t < taps; t++) sum += weights[o][c][t] * in[c][x + t];
      out[o][x] = sum;
    }
}

int main(void) {
  void *A = floats(150 * 37), *B = floats(37 * 139), *C = floats(150 * 139);
  product(150, 139, 37, A, B, C);
  show("product", C, 150 * 139 * 4);
  A = doubles(140 * 140), C = doubles(140 * 140);
  triangle(140, 0.3, A, C);
  show("triangle", C, 140 * 140 * 8);
  A = ints(3 * 21 * 21), C = ints(3 * 21 * 21);
  shortest(3, 21, A, C);
  show("shortest", C, 3 * 21 * 21 * 4);
  A = floats(11 * 45), B = floats(11 * 11 * 5), C = floats(11 * 40);
  convolution(11, 40, 5, A, B, C);
  show("convolution", C, 11 * 40 * 4);
}
