// loopwright run
#include "arrays.h"
#include <math.h>

KERNEL void add_products(float A[1024][1024]) {
  for (int i = 0; i < 1024; i++)
    for (int j = 0; j < 1024; j++) A[i][j] += i * j;
}

KERNEL void transpose(int n, int m, const double *A, double *B) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) B[j * n + i] = A[i * m + j];
}

KERNEL void four_loops(int n, int A[n][3][n][n + 30]) {
  for (int a = 0; a < n; a++)
    for (int b = 0; b < 3; b++)
      for (int c = a; c < n; c++)
        for (int d = 1; d < n + 30; d += 2) A[a][b][c][d] = A[a][b][c][d] / (d - 40) + a % 3 - b * c;
}

struct particle {
  float position;
  unsigned char level;
  double energy;
};

KERNEL void fields(int n, struct particle *all, const unsigned char *levels, const int *order) {
  for (int i = -n / 2; i < n / 2; i++) {
    all[i].level = levels[order[i + n / 2]] * 3;
    if (all[i].level > 100) all[i].energy = all[i].position;
  }
}

/* Quotients, roots and denormals are exact on a device too. */
KERNEL void exact(int n, const float *x, float *y) {
  for (int i = 0; i < n; i++) y[i] = sqrtf(fabsf(x[i])) / y[i] + floorf(x[i]) + x[i] * 1e-39f * y[i] * 1e38f;
}

int main(void) {
  void *A = floats(1024 * 1024), *B = doubles(70 * 45), *C = ints(7 * 3 * 7 * 37), *y = floats(5000);
  add_products(A);
  show("products", A, 1024 * 1024 * 4);
  transpose(70, 45, doubles(70 * 45), B);
  show("transposed", B, 70 * 45 * 8);
  four_loops(7, C);
  show("four loops", C, 7 * 3 * 7 * 37 * 4);
  struct particle *all = calloc(300, sizeof *all);
  for (int i = 0; i < 300; i++) all[i].position = (float)next_random();
  unsigned char *levels = bytes(200);
  fields(300, all + 150, levels, ints(300));
  show("fields", all, 300 * sizeof *all);
  exact(5000, floats(5000), y);
  show("exact", y, 5000 * 4);
}
