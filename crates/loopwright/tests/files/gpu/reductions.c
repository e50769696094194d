// loopwright run
#include "arrays.h"

KERNEL long total(int n, const int *x) {
  long sum = 5;
  for (int i = 0; i < n; i++) sum += x[i] * (long)i;
  return sum;
}

KERNEL void greatest_and_count(int n, int m, int A[n][m], int *results) {
  int most = -1, count = 0;
  for (int i = 0; i < n; i++)
    for (int j = i; j < m; j++) {
      most = A[i][j] * i > most ? A[i][j] * i : most;
      count += A[i][j] > 150;
    }
  results[0] = most, results[1] = count;
}

KERNEL void row_sums(int n, int m, int A[n][m], int *sums) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) sums[i] += A[i][j];
}

/* Floats are added in the source's order, by one thread for each row. */
KERNEL void times_vector(int n, int m, double A[n][m], const double *x, double *y) {
  for (int i = 0; i < n; i++) {
    y[i] = 0;
    for (int j = 0; j < m; j++) y[i] += A[i][j] * x[j];
  }
}

KERNEL long points_in_circle(int radius) {
  long count = 0;
  for (int i = 0; i < radius; i++)
    for (int j = 0; j < radius; j++) count += i * i + j * j < radius * radius;
  return count;
}

/* The grid and the threads' loops follow the windows, and do not cover the box around them. */
KERNEL void windows(int n, int width, const double *x, double *sums, double *scaled) {
  for (int i = 0; i < n; i++)
    for (int k = i; k < i + width; k++) sums[i] += x[k];
  for (int b = 0; b < n / 8; b++)
    for (int j = 8 * b; j < 8 * b + 8; j++) scaled[j] = x[j] / sums[b];
}

/* Two loops with barriers in one kernel. A thread past the end of a half would write to the other. */
KERNEL void both_products(int n, double A[n][n], const double *x, double y[2][100]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) y[0][i] += A[i][j] * x[j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) y[1][i] += A[j][i] * x[j];
}

int main(void) {
  int *numbers = ints(30 * 300), *sums = ints(30), results[2];
  printf("%ld %ld\n", total(30 * 300, numbers), total(0, numbers));
  greatest_and_count(30, 300, (void *)numbers, results);
  printf("%d %d\n", results[0], results[1]);
  row_sums(30, 300, (void *)numbers, sums);
  show("rows", sums, 30 * 4);
  void *A = doubles(100 * 77), *x = doubles(77), *y = doubles(100);
  times_vector(100, 77, A, x, y);
  show("product", y, 100 * 8);
  printf("%ld\n", points_in_circle(200));
  void *scaled = doubles(96);
  windows(100, 41, A, y, scaled);
  show("windows", scaled, 96 * 8);
  void *both = doubles(200);
  both_products(77, A, x, both);
  show("both", both, 200 * 8);
}
