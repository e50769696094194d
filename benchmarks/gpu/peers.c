/* Prints the seconds in which the first CUDA device copies a square matrix of floats, or cuBLAS multiplies two.

   Usage: peers copy|product SIZE */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 20, NOT_TRANSPOSED = 0 };

static void *driver, *blas;

static void require(int condition, const char *what) {
  if (condition) return;
  fprintf(stderr, "peers: %s failed\n", what);
  exit(1);
}

static void *function(void *library, const char *name) {
  void *found = dlsym(library, name);
  require(found != NULL, name);
  return found;
}

/* Calls a function that returns 0 on success. `parameters` is a list of types in parentheses. */
#define CALL(library, name, parameters, ...)                                                                           \
  require(((int(*) parameters)function(library, name))(__VA_ARGS__) == 0, name)

static double seconds_when_idle(void) {
  struct timespec now = {0};
  CALL(driver, "cuCtxSynchronize", (void), );
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* With the numbers of matmul.c, since a GPU runs faster on zeros. */
static void *new_matrix(int n) {
  size_t count = (size_t)n * n;
  float *host = malloc(count * sizeof *host);
  void *matrix = NULL;
  require(host != NULL, "malloc");
  for (size_t i = 0; i < count; i++) host[i] = (float)(i % 5) - 2;
  CALL(driver, "cuMemAlloc_v2", (void **, size_t), &matrix, count * sizeof *host);
  CALL(driver, "cuMemcpyHtoD_v2", (void *, const void *, size_t), matrix, host, count * sizeof *host);
  free(host);
  return matrix;
}

/* A new handle does not round floats for the tensor cores. */
static void *open_blas(void) {
  const char *names[] = {"libcublas.so", "libcublas.so.13", "libcublas.so.12", "/usr/local/cuda/lib64/libcublas.so"};
  for (size_t i = 0; !blas && i < sizeof names / sizeof *names; i++) blas = dlopen(names[i], RTLD_NOW);
  require(blas != NULL, "loading libcublas.so");
  void *handle = NULL;
  CALL(blas, "cublasCreate_v2", (void **), &handle);
  return handle;
}

int main(int count, char **arguments) {
  int n = count == 3 ? (int)strtol(arguments[2], NULL, 10) : 0, device = 0;
  require(n > 0, "reading the arguments");
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  require(driver != NULL, "loading libcuda.so.1");
  void *context = NULL;
  CALL(driver, "cuInit", (unsigned), 0);
  CALL(driver, "cuDeviceGet", (int *, int), &device, 0);
  CALL(driver, "cuDevicePrimaryCtxRetain", (void **, int), &context, device);
  CALL(driver, "cuCtxPushCurrent_v2", (void *), context);

  void *a = new_matrix(n), *b = new_matrix(n), *c = new_matrix(n);
  void *handle = strcmp(arguments[1], "product") == 0 ? open_blas() : NULL;
  const float one = 1;
  double start = 0;
  /* The first round warms up. */
  for (int round = 0; round <= ROUNDS; round++) {
    if (round == 1) start = seconds_when_idle();
    if (handle)
      CALL(blas, "cublasSgemm_v2",
           (void *, int, int, int, int, int, const float *, void *, int, void *, int, const float *, void *, int),
           handle, NOT_TRANSPOSED, NOT_TRANSPOSED, n, n, n, &one, a, n, b, n, &one, c, n);
    else
      CALL(driver, "cuMemcpyDtoD_v2", (void *, void *, size_t), b, a, sizeof(float) * n * n);
  }
  printf("%.9f\n", (seconds_when_idle() - start) / ROUNDS);
}
