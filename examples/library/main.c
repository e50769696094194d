/* Calls a function that Loopwright compiled. In this folder:

     loopwright build matvec.mlir -o matvec.o
     cc main.c matvec.o -lm -o main && ./main

   The first command also writes matvec.h. With `-o matvec.so` it makes a shared library. */

#include <stdio.h>

#include "matvec.h"

int main(void) {
  float a[2][3] = {{1, 2, 3}, {4, 5, 6}}, x[3] = {1, 10, 100}, y[2];

  lw_memref_2d_f32 matrix = {.aligned = &a[0][0], .sizes = {2, 3}, .strides = {3, 1}};
  lw_memref_1d_f32 vector = {.aligned = x, .sizes = {3}, .strides = {1}};
  lw_memref_1d_f32 product = {.aligned = y, .sizes = {2}, .strides = {1}};
  _mlir_ciface_matvec(&matrix, &vector, &product);

  printf("%g %g\n", y[0], y[1]);
  return 0;
}
