/* Calls two compiled objects through their headers and their expanded symbols, and is called back. */

#include <assert.h>
#include <complex.h>
#include <math.h>
#include <stdlib.h>

#define N 3
#include "interface.h"
#include "threads.h"

lw_memref_1d_f64 column(double *, double *, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t);

void probe(int64_t begin, int64_t end) { assert(begin < end); }

double expanded(double *allocated, double *aligned, int64_t offset, int64_t size, int64_t stride) {
  assert(allocated == aligned && offset == 0 && stride == 1);
  return aligned[size - 1];
}

struct pair {
  int32_t rank;
  double first;
};

void _mlir_ciface_by_pointer(struct pair *result, lw_unranked_memref *any) {
  assert(any->rank == 1);
  *result = (struct pair){1, ((lw_memref_1d_f64 *)any->descriptor)->aligned[0]};
}

int main(void) {
  lw_results_of_int results;
  _mlir_ciface_int(&results, -4, true, 0.5, 0);
  assert(results.result0 == -4 && results.result1 == 0.5 && results.result2);
  volatile double zero = 0;
  assert(_mlir_ciface_exp(0) == 2 && exp(zero) == 1);
  assert(_mlir_ciface_main() == 7 && _mlir_ciface_a_b_2() == 1 && _mlir_ciface_a_b() == 2);
  assert(_mlir_ciface___________() == 3);

  double data[] = {0, 1, 2, 3, 4, 5, 6};
  lw_memref_2d_f64 matrix = {data, data, 1, {N, 2}, {2, 1}};
  lw_memref_1d_f64 second, first = column(data, data, 1, N, 2, 2, 1, 0);
  _mlir_ciface_column(&second, &matrix, 1);
  assert(first.sizes[0] == N && first.aligned[2] == 5);
  _mlir_ciface_divide(&second, 0.5);
  assert(_mlir_ciface_call_back(&second, (lw_callback)fdim) == 12 - 4);
  free(first.allocated);
  _mlir_ciface_free(&second);
}
